package domain

import (
	"strings"
	"testing"
)

func TestSubscription_MatchesEvent_AppliesTypePatternsAndClass(t *testing.T) {
	for _, test := range []struct {
		patterns, eventType string
		class               EventClass
		isMatch             bool
	}{
		{"", "order.created", ClassLive, true},
		{"*", "order.created", ClassLive, true},
		{"user.created order.created", "order.created", ClassLive, true},
		{"order.*", "order.item.added", ClassLive, true},
		{"order.*", "order", ClassLive, false},
		{"order.*", "orders.created", ClassLive, false},
		{"order", "order.created", ClassLive, false},
		{"Order.created", "order.created", ClassLive, false},
		{"", "order.created", ClassBaseline, false},
		{"", "order.created", ClassTest, false},
		{"*", "tidings.destination.failing", ClassAlert, false},
		{"tidings.*", "tidings.destination.failing", ClassAlert, true},
	} {
		s := Subscription{EventTypes: strings.Fields(test.patterns)}
		if actual := s.MatchesEvent(&Event{Tenant: "acme", Type: test.eventType, Class: test.class}); actual != test.isMatch {
			t.Errorf("%+v: actual=%v", test, actual)
		}
	}
}
