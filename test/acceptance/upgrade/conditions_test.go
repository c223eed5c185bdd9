package upgrade

import (
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
)

func TestUpgrade_ConditionReports_AreComparedWithStoredState(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		report := tidings.Report{Data: []byte(`{"customer_address_ref":"a","evidence_ref":"e","stage":"TWO"}`)}
		transition := testutil.RequireValue(f.client.Report(t.Context(), "exposure", "open", report))(t)
		testutil.AssertEqual(t, "result of a repeated report", transition.Ignored, tidings.IgnoredUnchanged)

		report = tidings.Report{OccurredAt: f.RecordedAt.Add(-time.Hour), Data: []byte(`{"rule":"r","summary":"s","url":"https://example.com"}`)}
		transition = testutil.RequireValue(f.client.Report(t.Context(), "alert", "closed", report))(t)
		testutil.AssertEqual(t, "result of a report dated before the close", transition.Ignored, tidings.IgnoredStale)
	})
}

func TestUpgrade_CloseCondition_ReachesStoredRecipient(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		testutil.RequireValue(f.client.ChangeDestination(t.Context(), "working", tidings.DestinationChange{EventTypes: &[]string{"none"}}))(t)
		transition := testutil.RequireValue(f.client.CloseCondition(t.Context(), "exposure", "open", tidings.Closing{}))(t)
		if transition.ID != f.OpenConditionID || transition.EventID == nil {
			t.Fatalf("transition=%+v, expected a closing event of %s", transition, f.OpenConditionID)
		}
		request := f.assertDelivered(t, "working", *transition.EventID)[0]
		testutil.AssertEqual(t, "Authorization", request.Header.Get("Authorization"), "Bearer bearer-token")
	})
}

func TestUpgrade_ConditionTimers_EmitExpiryAndReminder(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		f.server.AdvanceClock(5 * time.Hour) // the expiry is due after 4 hours
		assertContains(t, "expiry event", string(f.waitForRequests(t, "/working", 1)[0].Body), "EXPIRED")
		f.server.AdvanceClock(2 * time.Hour) // the reminder is due after 6 hours
		assertContains(t, "reminder event", string(f.waitForRequests(t, "/working", 2)[1].Body), "Site is down")
	})
}

func TestUpgrade_AccountAlert_ResolvesWhenDestinationIsEnabled(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		f.resumeDestination(t, "disabled")
		for _, path := range []string{"/alerts", "/operator"} {
			assertContains(t, "first request for "+path, string(f.waitForRequests(t, path, 1)[0].Body), "tidings.disabled.resolved")
		}
	})
}
