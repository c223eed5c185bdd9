// Package recovery_test tests the feed, dead letters, replay, suppression and retention.
package recovery_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // nearly every test uses these helpers
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

const day = 24 * time.Hour

var (
	distantPast      = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	pausedSettings   = tidings.DestinationChange{State: new(tidings.Paused)}
	disabledSettings = tidings.DestinationChange{State: new(tidings.Disabled)}
	activeSettings   = tidings.DestinationChange{State: new(tidings.Active)}
)

// runWithTenant runs a test on both databases, with a client of the tenant acme.
func runWithTenant(t *testing.T, test func(*testing.T, *Server, *tidings.Client), options ...Option) {
	t.Parallel()
	RunOnEachDatabase(t, func(t *testing.T, s *Server) { test(t, s, s.Client.For("acme")) }, options...)
}

// drainNode stops the server's background jobs and dispatching until it restarts, so that a test can run job steps itself.
func drainNode(t testing.TB, s *Server) {
	t.Helper()
	s.Node.StartDraining()
	testutil.WaitUntil(t, "the node has left the membership", func() bool { return len(s.Node.GetMembership().Members) == 0 })
}

func newClientWithRole(t testing.TB, s *Server, tenant string, role tidings.Role) *tidings.Client {
	t.Helper()
	return s.NewClientWithKey(testutil.RequireValue(s.Client.For(tenant).CreateKey(t.Context(), tidings.NewKey{Role: role}))(t).Key)
}

func changeDestination(t testing.TB, client *tidings.Client, d tidings.Destination, settings tidings.DestinationChange) {
	t.Helper()
	testutil.RequireValue(client.ChangeDestination(t.Context(), d.ID, settings))(t)
}

func publishWithIDs(t testing.TB, client *tidings.Client, ids ...string) {
	t.Helper()
	for _, id := range ids {
		PublishEvent(t, client, tidings.Event{ID: id})
	}
}

// publishCopies publishes count copies of template, with template.ID as their id prefix, and returns their ids in order.
func publishCopies(t testing.TB, client *tidings.Client, count int, template tidings.Event) (ids []string) {
	t.Helper()
	if template.Type == "" {
		template.Type = "order.created"
	}
	if template.Data == nil {
		template.Data = []byte(`{}`)
	}
	events := make([]tidings.Event, count)
	for i := range events {
		events[i] = template
		events[i].ID = fmt.Sprintf("%s-%05d", template.ID, i)
		ids = append(ids, events[i].ID)
	}
	for batch := range slices.Chunk(events, min(1000, max(1, 8<<20/len(template.Data)))) {
		testutil.RequireValue(client.PublishBatch(t.Context(), batch))(t)
	}
	return ids
}

// buildPaddedData returns a JSON object that contains size bytes of padding.
func buildPaddedData(size int) jsontext.Value { return fmt.Appendf(nil, `{"pad":"%*s"}`, size, "") }

func parseEventID(event []byte) string {
	var envelope struct {
		ID      string `json:"id"`
		EventID string `json:"event_id"`
	}
	if err := json.Unmarshal(event, &envelope); err != nil {
		return err.Error()
	}
	return envelope.ID + envelope.EventID
}

func parseEventIDs(events []tidings.PublicEvent) (ids []string) {
	for _, event := range events {
		ids = append(ids, parseEventID(event))
	}
	return ids
}

// listReceivedIDs returns the event ids of all requests so far, sorted.
func listReceivedIDs(receiver *Receiver) (ids []string) {
	for _, request := range receiver.ListRequests() {
		ids = append(ids, parseEventID(request.Body))
	}
	slices.Sort(ids)
	return ids
}

// readFeed reads the feed to its end.
func readFeed(t testing.TB, client *tidings.Client, query tidings.FeedQuery) (events []tidings.PublicEvent, cursor string) {
	t.Helper()
	for {
		page := testutil.RequireValue(client.Feed(t.Context(), query))(t)
		events, query.Cursor = append(events, page.Data...), page.NextCursor
		if !page.HasMore {
			return events, query.Cursor
		}
	}
}

func newCursorQuery(cursor string) tidings.FeedQuery {
	return tidings.FeedQuery{Cursor: cursor}
}

func assertFeed(t testing.TB, client *tidings.Client, query tidings.FeedQuery, expected ...string) (cursor string) {
	t.Helper()
	events, cursor := readFeed(t, client, query)
	assertIDs(t, "feed", parseEventIDs(events), expected...)
	return cursor
}

func assertIDs(t testing.TB, label string, actual []string, expected ...string) {
	t.Helper()
	if !slices.Equal(actual, expected) {
		t.Errorf("%s:\n  actual (%d): %.300s\nexpected (%d): %.300s", label, len(actual), fmt.Sprint(actual), len(expected), fmt.Sprint(expected))
	}
}

func getError[T any](_ T, err error) error { return err }

func assertProblem(t testing.TB, err error, status int, code tidings.Code) (detail string) {
	t.Helper()
	problem, ok := errors.AsType[*tidings.Problem](err)
	if !ok || problem.Status != status || problem.Code != code {
		t.Fatalf("error=%v, expected status %d and code %s", err, status, code)
	}
	return problem.Detail
}

func listDeliveries(t testing.TB, client *tidings.Client, query tidings.DeliveryQuery) []tidings.Delivery {
	t.Helper()
	return testutil.CollectAll(t, client.Deliveries(t.Context(), query))
}

// runToCompletion calls step until it reports no more work.
func runToCompletion(t testing.TB, step func() (hasMore bool, err error)) {
	t.Helper()
	for hasMore := true; hasMore; {
		hasMore = testutil.RequireValue(step())(t)
	}
}

func runReplay(t testing.TB, client *tidings.Client, replayRange tidings.ReplayRange) tidings.Replay {
	t.Helper()
	if replayRange.Since.IsZero() {
		replayRange.Since = distantPast
	}
	replay := testutil.RequireValue(client.StartReplay(t.Context(), replayRange))(t)
	testutil.WaitUntil(t, "the replay is done", func() bool {
		replay = testutil.RequireValue(client.Replay(t.Context(), replay.ID))(t)
		return replay.State == tidings.Done
	})
	return replay
}

func runSuppression(t testing.TB, client *tidings.Client, request tidings.NewSuppression) tidings.Suppression {
	t.Helper()
	suppression := testutil.RequireValue(client.Suppress(t.Context(), request))(t)
	testutil.WaitUntil(t, "the sweep is done", func() bool {
		suppression = testutil.RequireValue(client.Suppression(t.Context(), suppression.ID))(t)
		return suppression.State == tidings.Done
	})
	return suppression
}

func waitUntilPruned(t testing.TB, client *tidings.Client, id string) {
	t.Helper()
	testutil.WaitUntil(t, id+" is pruned", func() bool {
		return tidings.HasCode(getError(client.EventRecord(t.Context(), id)), tidings.CodeNotFound)
	})
}
