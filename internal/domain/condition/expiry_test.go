package condition

import (
	"testing"
	"time"
)

func TestApplyTimers_ExpirySuffix_IsAppendedOnlyToString(t *testing.T) {
	k := newHoldKind()
	k.ExpirySuffixes = parseTestObject(`{"note":" \"expired\""}`)
	for data, expected := range map[string]string{
		`{"note": "a\\" }`: `{"note":"a\\ \"expired\"","outcome":"unknown"}`,
		`{"note":1}`:       `{"note":1,"outcome":"unknown"}`,
		`{}`:               `{"outcome":"unknown"}`,
	} {
		s := newOpenState(k, Report{ExpiresAt: noon.Add(time.Minute), Data: []byte(data)})
		if actual := k.ApplyTimers(s, s.ExpiresAt); string(actual.Data) != expected {
			t.Errorf("data %s: event data = %s, expected %s", data, actual.Data, expected)
		}
	}
}
