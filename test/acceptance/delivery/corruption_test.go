package delivery

import (
	"encoding/json/jsontext"
	"slices"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestDelivery_CorruptDestination_FailsWithoutRequest(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, client *tidings.Client) {
		corruptions := map[string][]any{
			"invalid":      {`credentials = $1`, []byte("invalid")},
			"empty":        {`credentials = $1`, []byte{}},
			"copied":       {`credentials = (SELECT credentials FROM destinations WHERE public_id = 'valid')`},
			"malformed":    {`options = $1`, []byte(`{"eventTypes":`)},
			"out-of-range": {`options = $1`, []byte(`{"eventTypes":["nothing"],"maxInFlight":-1}`)},
			"kind":         {`kind = 'unknown'`},
			"profile":      {`profile = 'github'`},
			"state":        {`state = 'unknown'`},
		}
		receiver := servertest.NewReceiver(t)
		createDestination(t, client, "valid", receiver.URL+"/valid", destinationChange{State: new(tidings.Paused)})
		for id := range corruptions {
			createDestination(t, client, id, receiver.URL+"/"+id, destinationChange{State: new(tidings.Paused)})
		}
		servertest.PublishEvent(t, client, tidings.Event{ID: "before"})
		s.StopGracefully()
		db := openDatabase(t, s)
		testutil.RequireValue(db.Exec(`UPDATE destinations SET state = 'active'`))(t)
		for id, change := range corruptions {
			testutil.RequireValue(db.Exec(`UPDATE destinations SET `+change[0].(string)+` WHERE public_id = '`+id+`'`, change[1:]...))(t)
		}
		db.Close()
		s.StartStoppedServer()
		client = s.Client.For("acme")
		servertest.PublishEvent(t, client, tidings.Event{ID: "after"})
		servertest.WaitForEmptyQueue(t, client)
		for id := range corruptions {
			if failed := listDeliveries(t, client, tidings.DeliveryQuery{Destination: id, Reason: tidings.DestinationCorrupt}); len(failed) != 2 {
				t.Errorf("destination=%s: %d deliveries failed as destination_corrupt, expected 2", id, len(failed))
			}
		}
		if testDelivery := testutil.RequireValue(client.TestDestination(t.Context(), "copied", tidings.Test{}))(t); testDelivery.Reason != tidings.DestinationCorrupt {
			t.Errorf("test delivery reason=%q, expected destination_corrupt", testDelivery.Reason)
		}
		if actual := receiver.ListRequests(); len(actual) != 2 || actual[0].Target != "/valid" || actual[1].Target != "/valid" {
			t.Errorf("requestCount=%d, expected 2, both to /valid", len(actual))
		}

		repaired := testutil.RequireValue(client.ChangeDestination(t.Context(), "invalid", destinationChange{URL: &receiver.URL}))(t)
		testutil.RequireValue(client.ReplayDelivery(t.Context(), listDeliveries(t, client, tidings.DeliveryQuery{Destination: "invalid", Event: "before"})[0].ID))(t)
		servertest.WaitForEmptyQueue(t, client)
		if !receiver.ListRequests()[2].IsSignedWith(repaired.SigningSecret) {
			t.Error("the replay after the URL change is not signed with the new secret")
		}
	})
}

func TestDelivery_CorruptEvent_AffectsNoOtherEventOrList(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, client *tidings.Client) {
		destination, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{State: new(tidings.Paused)})
		publishEvents(t, client, 6, func(i int, e *tidings.Event) {
			e.OrderingKey = "k"
			if i == 3 {
				e.Subjects = []string{"subject"}
			}
		})
		db := openDatabase(t, s)
		for id, data := range map[string]string{"e0": `{"truncated":`, "e1": `1`, "e2": ``, "e3": `{}`} {
			testutil.RequireValue(db.Exec(`UPDATE events SET data = $1 WHERE public_id = $2`, []byte(data), id))(t)
		}
		testutil.RequireValue(db.Exec(`DELETE FROM events WHERE public_id = 'e4'`))(t)
		setDestinationState(t, client, destination.ID, tidings.Active)
		servertest.WaitForEmptyQueue(t, client)
		if failed := listDeliveries(t, client, tidings.DeliveryQuery{Reason: tidings.EventCorrupt}); len(failed) != 4 || !slices.Equal(listReceivedIDs(receiver), []string{"e5"}) {
			t.Errorf("failedCount=%d and received IDs=%v, expected 4 and [e5]", len(failed), listReceivedIDs(receiver))
		}
		for _, list := range []string{"feed", "events", "event-records"} {
			if actual := s.SendRequest("GET /v1/"+list+"?tenant=acme", ""); actual.Status != 200 || !jsontext.Value(actual.Body).IsValid() {
				t.Errorf("list=%s: status=%d and body=%s, expected 200 and valid JSON", list, actual.Status, actual.Body)
			}
		}
	})
}

// Only SQLite allows a column to hold a value of the wrong type.
func TestDispatch_UnreadableQueueRow_DelaysOnlyItsDestination(t *testing.T) {
	t.Parallel()
	s := servertest.StartServer(t)
	client := s.Client.For("acme")
	_, validReceiver := servertest.CreateReceiverDestination(t, client, destinationChange{State: new(tidings.Paused)})
	createDestination(t, client, "unreadable", servertest.NewReceiver(t).URL, destinationChange{State: new(tidings.Paused)})
	servertest.PublishEvent(t, client, tidings.Event{})
	s.StopGracefully()
	db := openDatabase(t, s)
	testutil.RequireValue(db.Exec(`UPDATE queue SET generation = 'x' WHERE destination_id = (SELECT id FROM destinations WHERE public_id = 'unreadable');
		UPDATE destinations SET state = 'active'`))(t)
	db.Close()
	s.StartStoppedServer()
	validReceiver.WaitForRequest()
}
