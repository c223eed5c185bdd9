package recovery_test

import (
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

func assertCursorExpired(t *testing.T, client *tidings.Client, query tidings.FeedQuery) {
	t.Helper()
	detail := assertProblem(t, getError(client.Feed(t.Context(), query)), 410, tidings.CodeCursorExpired)
	if !strings.Contains(detail, "from=oldest") {
		t.Errorf("problem detail=%q, expected it to mention from=oldest", detail)
	}
}

func TestFeedCursor_AfterPruning_ExpiresOnlyIfUnreadEventsWerePruned(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		newTenant := s.Client.For("new-tenant")
		newTenantCursor, startCursor := assertFeed(t, newTenant, tidings.FeedQuery{}), assertFeed(t, acme, tidings.FeedQuery{})
		publishWithIDs(t, acme, "a")
		laggingCursor := assertFeed(t, acme, newCursorQuery(startCursor), "a")
		publishWithIDs(t, acme, "b")
		endCursor := assertFeed(t, acme, newCursorQuery(laggingCursor), "b")
		otherTenant := s.Client.For("busy")
		publishWithIDs(t, otherTenant, "later")
		s.AdvanceClock(31 * day)
		waitUntilPruned(t, otherTenant, "later")

		assertCursorExpired(t, acme, newCursorQuery(startCursor))
		assertCursorExpired(t, acme, newCursorQuery(laggingCursor))
		assertCursorExpired(t, acme, tidings.FeedQuery{From: "2020-01-01T00:00:00Z"})
		validCursors := []string{endCursor, assertFeed(t, acme, newCursorQuery(endCursor)), assertFeed(t, acme, tidings.FeedQuery{}),
			assertFeed(t, acme, tidings.FeedQuery{From: "now"}), testutil.RequireValue(acme.Conditions(t.Context(), tidings.ConditionQuery{}))(t).FeedCursor}
		publishWithIDs(t, acme, "c")
		for _, cursor := range validCursors {
			assertFeed(t, acme, newCursorQuery(cursor), "c")
		}
		publishWithIDs(t, newTenant, "first")
		assertFeed(t, newTenant, newCursorQuery(newTenantCursor), "first")
	})
}

func TestFeedCursor_GapAfterRetainedDeadLetter_Expires(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		CreateReceiverDestination(t, acme, tidings.DestinationChange{State: new(tidings.Disabled), EventTypes: &[]string{"failing"}})
		PublishEvent(t, acme, tidings.Event{ID: "kept", Type: "failing"})
		cursor := assertFeed(t, acme, tidings.FeedQuery{}, "kept")
		publishWithIDs(t, acme, "pruned")
		s.AdvanceClock(31 * day)
		publishWithIDs(t, acme, "new")
		waitUntilPruned(t, acme, "pruned")
		assertCursorExpired(t, acme, newCursorQuery(cursor))
		assertFeed(t, acme, tidings.FeedQuery{}, "new")
		testutil.RequireValue(acme.Event(t.Context(), "kept", ""))(t)
	})
}

func TestFeedCursor_NewerThanRestoredDatabase_Expires(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		publishWithIDs(t, acme, "saved")
		cursorBeforeBackup := assertFeed(t, acme, tidings.FeedQuery{}, "saved")
		publishWithIDs(t, acme, "lost")
		cursorAfterBackup := assertFeed(t, acme, newCursorQuery(cursorBeforeBackup), "lost")
		s.StopGracefully()
		// This simulates restoring a backup taken between the two events.
		testutil.RequireValue(openDatabase(t, s).Exec(`DELETE FROM events WHERE public_id = 'lost'`))(t)
		s.StartStoppedServer()
		acme = s.Client.For("acme")

		assertCursorExpired(t, acme, newCursorQuery(cursorAfterBackup))
		publishWithIDs(t, acme, "x", "y")
		assertCursorExpired(t, acme, newCursorQuery(cursorAfterBackup))
		assertFeed(t, acme, newCursorQuery(cursorBeforeBackup), "x", "y")
	})
}

func TestFeedCursor_TenantDeleted_Expires(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		publishWithIDs(t, acme, "a")
		cursor := assertFeed(t, acme, tidings.FeedQuery{}, "a")
		testutil.RequireNoError(t, s.Client.DeleteTenant(t.Context(), "acme"))
		assertCursorExpired(t, acme, newCursorQuery(cursor))
		createAcmeTenant(t, s)
		publishWithIDs(t, acme, "a", "b")
		assertCursorExpired(t, acme, newCursorQuery(cursor))
	})
}

func TestFeedCursor_ClockSetBackAfterPruning_ReturnsNewEvents(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		s.AdvanceClock(day)
		publishWithIDs(t, acme, "pruned")
		cursor := assertFeed(t, acme, tidings.FeedQuery{}, "pruned")
		s.AdvanceClock(31 * day)
		waitUntilPruned(t, acme, "pruned")
		s.StopGracefully()
		s.AdvanceClock(-32 * day)
		s.StartStoppedServer()
		acme = s.Client.For("acme")
		publishWithIDs(t, acme, "new")
		assertFeed(t, acme, newCursorQuery(cursor), "new")
	})
}
