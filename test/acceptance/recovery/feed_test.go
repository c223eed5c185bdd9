package recovery_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

func TestFeed_LiveEvents_AppearImmediatelyInCommitOrder(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		cursor := assertFeed(t, acme, tidings.FeedQuery{})
		// Neither ID nor OccurredAt determines the order.
		for i, id := range []string{"c", "a", "b"} {
			PublishEvent(t, acme, tidings.Event{ID: id, OccurredAt: time.Now().Add(-time.Duration(i) * time.Hour)})
			PublishEvent(t, s.Client.For("other"), tidings.Event{})
			cursor = assertFeed(t, acme, newCursorQuery(cursor), id)
		}
		d, _ := CreateReceiverDestination(t, acme, activeSettings)
		testutil.RequireValue(acme.TestDestination(t.Context(), d.ID, tidings.Test{}))(t)
		assertFeed(t, acme, newCursorQuery(cursor))
		assertFeed(t, newClientWithRole(t, s, "acme", tidings.RoleReader), tidings.FeedQuery{Limit: 1}, "c", "a", "b")
	})
}

func TestFeed_FromParameter_SetsStartPosition(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		publishWithIDs(t, acme, "a", "b")
		s.AdvanceClock(time.Hour)
		startTime := s.Service.GetTime().Add(-time.Minute).In(time.FixedZone("", 2*3600)).Format(time.RFC3339)
		publishWithIDs(t, acme, "c")
		assertFeed(t, acme, tidings.FeedQuery{From: "oldest"}, "a", "b", "c")
		assertFeed(t, acme, tidings.FeedQuery{From: "1900-01-01T00:00:00Z"}, "a", "b", "c")
		assertFeed(t, acme, tidings.FeedQuery{From: startTime}, "c")
		cursor := assertFeed(t, acme, tidings.FeedQuery{From: "now"})
		publishWithIDs(t, acme, "d")
		assertFeed(t, acme, tidings.FeedQuery{From: "now", Cursor: cursor}, "d")
	})
}

func TestFeed_InvalidParameters_AreRejected(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		publishWithIDs(t, acme, "a", "b")
		cursor := assertFeed(t, acme, tidings.FeedQuery{}, "a", "b")
		for query, field := range map[string]string{
			"": "tenant", "tenant=acme&from=yesterday": "from", "tenant=acme&wait=61s": "wait", "tenant=acme&wait=-1s": "wait",
			"tenant=acme&limit=1001": "limit", "tenant=acme&type=a": "type", "tenant=acme&cursor=%00": "cursor",
			"tenant=other&cursor=" + cursor: "cursor", "tenant=acme&cursor=" + cursor[:len(cursor)-2]: "cursor",
		} {
			if response := s.SendRequest("GET /v1/feed?"+query, ""); response.Status != 422 || !strings.Contains(response.Body, `"field":"`+field+`"`) {
				t.Errorf("query %q: status=%d body=%s, expected 422 for field %s", query, response.Status, response.Body, field)
			}
		}
		for i := range cursor {
			corruptedCursor := []byte(cursor)
			corruptedCursor[i] ^= 1
			assertProblem(t, getError(acme.Feed(t.Context(), newCursorQuery(string(corruptedCursor)))), 422, tidings.CodeInvalidCursor)
		}
		assertProblem(t, getError(acme.Feed(t.Context(), tidings.FeedQuery{Destination: "none"})), 404, tidings.CodeNotFound)
		if response := s.SendRequest("GET /v1/events?tenant=acme&cursor="+cursor, ""); response.Status != 422 {
			t.Errorf("event list with a feed cursor: status=%d, expected 422", response.Status)
		}
	})
}

func TestFeed_DestinationParameter_MatchesDeliveredBodies(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *Server, acme *tidings.Client) {
		d, receiver := CreateReceiverDestination(t, acme, tidings.DestinationChange{Profile: new("foreshock"), Ordered: new(true),
			EventTypes: &[]string{"order.*", "coverage.*"}, Filter: &tidings.Filter{Path: "n", GT: []byte(`1`)}})
		publishCopies(t, acme, 1200, tidings.Event{ID: "unsubscribed", Type: "user.created", Data: []byte(`{"n":2}`)})
		PublishEvent(t, acme, tidings.Event{Data: []byte(`{"n":1}`)})
		PublishEvent(t, acme, tidings.Event{Data: []byte(`{"z": 1.10, "n":2}`)})
		PublishEvent(t, acme, tidings.Event{Data: []byte(`{"n":3}`), Classification: tidings.Baseline})
		// The closing event does not match the filter, but the destination received the opening event.
		testutil.RequireValue(acme.Report(t.Context(), "coverage", "k", tidings.Report{Data: []byte(`{"status":"lagging","n":2}`)}))(t)
		testutil.RequireValue(acme.CloseCondition(t.Context(), "coverage", "k", tidings.Closing{Data: []byte(`{"n":0}`)}))(t)
		WaitForEmptyQueue(t, acme)

		events, _ := readFeed(t, acme, tidings.FeedQuery{Destination: d.ID})
		areBodiesEqual := slices.EqualFunc(events, receiver.ListRequests(), func(e tidings.PublicEvent, r Request) bool { return string(e) == string(r.Body) })
		if len(events) != 3 || !areBodiesEqual {
			t.Errorf("feed=%s delivered=%v, expected the same 3 events", events, listReceivedIDs(receiver))
		}
	})
}

func TestFeed_AliasPath_UsesAliasProfile(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		testutil.RequireValue(s.Client.SetTenant(t.Context(), "acme", tidings.TenantChange{Profile: new("foreshock")}))(t)
		publishWithIDs(t, acme, "a")
		publishWithIDs(t, s.Client.For("plain"), "a")
		feed, alias := s.SendRequest("GET /v1/feed?tenant=acme", ""), s.SendRequest("GET /v1/exposure?tenant=acme", "")
		if alias.Body != feed.Body || !strings.Contains(alias.Body, `"event_id":"a"`) {
			t.Errorf("alias response=%s feed response=%s, expected both to be event a in the foreshock profile", alias.Body, feed.Body)
		}
		if response := s.SendRequest("GET /v1/exposure?tenant=plain", ""); !strings.Contains(response.Body, `"event_id":"a"`) {
			t.Errorf("alias response for a tenant with another profile=%s, expected event a in the foreshock profile", response.Body)
		}
	})
}

func TestFeed_LargeEvents_PagesAreBoundedAndComplete(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *Server, acme *tidings.Client) {
		data := buildPaddedData(1_000_000)
		ids := publishCopies(t, acme, 18, tidings.Event{ID: "e", Data: data})
		firstPage := testutil.RequireValue(acme.Feed(t.Context(), tidings.FeedQuery{}))(t)
		if !firstPage.HasMore || len(firstPage.Data) == 0 || !strings.Contains(string(firstPage.Data[0]), string(data)) {
			t.Fatalf("first page: eventCount=%d hasMore=%v, expected a partial page with unmodified data", len(firstPage.Data), firstPage.HasMore)
		}
		assertFeed(t, acme, newCursorQuery(firstPage.NextCursor), ids[len(firstPage.Data):]...)
	})
}

func startLongPoll(t *testing.T, client *tidings.Client, cursor string) <-chan tidings.Page[tidings.PublicEvent] {
	pageChannel := make(chan tidings.Page[tidings.PublicEvent], 1)
	go func() {
		query := newCursorQuery(cursor)
		query.Wait = tidings.Duration(time.Minute)
		page, err := client.Feed(t.Context(), query)
		if err != nil {
			t.Error(err)
		}
		pageChannel <- page
	}()
	return pageChannel
}

func TestLongPoll_PublishOnAnotherNode_ReturnsEvent(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		reader := s.StartPeer().Client.For("acme")
		pageChannel := startLongPoll(t, reader, assertFeed(t, reader, tidings.FeedQuery{From: "now"}))
		// None of these may end the wait.
		PublishEvent(t, acme, tidings.Event{Classification: tidings.Baseline})
		PublishEvent(t, s.Client.For("other"), tidings.Event{})
		const wait = 200 * time.Millisecond
		startedAt := time.Now()
		emptyPage := testutil.RequireValue(reader.Feed(t.Context(), tidings.FeedQuery{Wait: tidings.Duration(wait)}))(t)
		if len(emptyPage.Data) > 0 || emptyPage.HasMore || time.Since(startedAt) < wait {
			t.Errorf("long poll returned after %s with %+v, expected an empty page after %s", time.Since(startedAt), emptyPage, wait)
		}
		publishWithIDs(t, acme, "a")
		assertIDs(t, "long poll", parseEventIDs((<-pageChannel).Data), "a")
		assertFeed(t, reader, newCursorQuery(emptyPage.NextCursor), "a")
	})
}

// A long poll also re-reads the feed periodically, which would mask a lost notification.
func TestWatchFeed_PublishOnAnotherNode_IsNotified(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		changed, stop := s.StartPeer().Node.WatchFeed("acme")
		defer stop()
		testutil.WaitUntil(t, "the notification arrives", func() bool {
			PublishEvent(t, acme, tidings.Event{})
			select {
			case <-changed:
				return true
			default:
				return false
			}
		})
	})
}

func TestFeed_AfterReceiverOutage_ContainsEveryFailedEvent(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		d, receiver := CreateReceiverDestination(t, acme, tidings.DestinationChange{Profile: new("foreshock"), Retry: NewRetrySchedule(), EventTypes: &[]string{"exposure.*"}})
		receiver.SetStatus(http.StatusServiceUnavailable)
		query := tidings.FeedQuery{Destination: d.ID, Limit: 7}
		query.Cursor = assertFeed(t, acme, query)
		var emittedIDs []string
		for i := range 20 {
			key := fmt.Sprint("address-", i)
			report := tidings.Report{Data: fmt.Appendf(nil, `{"stage":"PENDING", "customer_address_ref":%q,"evidence_ref":"e"}`, key)}
			emittedIDs = append(emittedIDs, *testutil.RequireValue(acme.Report(t.Context(), "exposure", key, report))(t).EventID)
			PublishEvent(t, acme, tidings.Event{})
			if i%2 == 0 {
				emittedIDs = append(emittedIDs, *testutil.RequireValue(acme.CloseCondition(t.Context(), "exposure", key, tidings.Closing{}))(t).EventID)
			}
		}
		WaitForEmptyQueue(t, acme)
		if failed := listDeliveries(t, acme, tidings.DeliveryQuery{State: tidings.Failed}); len(failed) != len(emittedIDs) {
			t.Fatalf("%d deliveries failed, expected %d", len(failed), len(emittedIDs))
		}
		s.AdvanceClock(29 * day)
		s.RestartServer()

		events, _ := readFeed(t, newClientWithRole(t, s, "acme", tidings.RoleReader), query)
		assertIDs(t, "feed", parseEventIDs(events), emittedIDs...)
		for _, failedRequest := range receiver.ListRequests() {
			if !slices.ContainsFunc(events, func(e tidings.PublicEvent) bool { return string(e) == string(failedRequest.Body) }) {
				t.Errorf("the feed does not contain %s", failedRequest.Body)
			}
		}
	})
}
