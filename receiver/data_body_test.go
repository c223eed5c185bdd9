package receiver_test

import (
	"testing"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/receiver"
)

func TestHandler_SvixBody_ReturnsDataAndSignedID(t *testing.T) {
	s := newSender(t, "svix")
	r := s.newReceiver(t, receiver.Config{})
	for _, data := range []string{`{"id":"in_1", "type":"webhook.test","test":true,"data":1}`, `[ {"text":"cut \ud83d"} ]`} {
		m := newMessage()
		m.Event.Data = []byte(data)
		received := assertResponse(t, r, s.newRequest(m), 204)
		stored := testutil.RequireValue(r.ReadEvent(received.JSON))(t)
		for _, e := range []receiver.Event{received, stored} {
			if e.Key != m.Event.ID || e.ID != m.Event.ID || e.Type != "" || e.Test || string(e.Data) != data {
				t.Errorf("event=%+v, expected ID=Key=%s, no type, Test=false and Data=%s", e, m.Event.ID, data)
			}
		}
	}
}
