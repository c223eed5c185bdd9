package source

import (
	"testing"

	"github.com/tidings/tidings/internal/source/eventformat"
	"github.com/tidings/tidings/internal/testutil"
)

func TestDecodeBatch_ReusedIdentityAndBody_DerivesOneIDForEachEvent(t *testing.T) {
	mapping := eventformat.Mapping{Tenant: &eventformat.Selector{Value: "acme"}, Type: &eventformat.Selector{Header: "type"}}
	var messages []Message
	for _, headers := range []eventformat.Headers{{"type": "order.created"}, {"type": "order.paid"}, {"type": "order.created", "x-delivery-count": "1"}} {
		messages = append(messages, Message{Identity: "order-1", Body: []byte(`{"order":1}`), Headers: headers})
	}
	events := decodeBatch("orders", mapping, messages).events
	testutil.AssertEqual(t, "another type has the same id", events[1].ID == events[0].ID, false)
	testutil.AssertEqual(t, "id of a redelivery", events[2].ID, events[0].ID)
}
