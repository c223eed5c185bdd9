package conditions_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func sortStrings(ids ...string) []string { return slices.Sorted(slices.Values(ids)) }

func TestCloseCondition_SubscriptionChanged_RoutesToOpeningRecipients(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		unsubscribed, unsubscribedReceiver := tenant.createSubscriber("exposure.match")
		filtered, _ := st.CreateReceiverDestination(t, tenant.getClient(), tidings.DestinationChange{Filter: &tidings.Filter{Path: "stage", Equal: []byte(`"CONFIRMED"`)}})
		unrelated, _ := tenant.createSubscriber("order.*")
		tenant.reportData("exposure", "k", formatExposureData("PENDING"))
		tenant.reportData("exposure", "k", formatExposureData("CONFIRMED"))
		unsubscribedReceiver.WaitForRequest()
		unsubscribedReceiver.WaitForRequest()
		tenant.changeDestination(unsubscribed.ID, tidings.DestinationChange{EventTypes: &[]string{"order.*"}})
		lateSubscriber, _ := tenant.createSubscriber("exposure.revoked")
		for id, expected := range map[string]int{unsubscribed.ID: 1, unrelated.ID: 0} {
			testutil.AssertEqual(t, "open condition count of the destination", len(testutil.RequireValue(tenant.getClient().Conditions(t.Context(), tidings.ConditionQuery{Destination: id}))(t).Data), expected)
		}

		closeEventID := *tenant.closeCondition("exposure", "k").EventID
		assertListEqual(t, "destinations of the close event", tenant.listRoutedDestinations(closeEventID), sortStrings(unsubscribed.ID, filtered.ID, lateSubscriber.ID)...)
		testutil.AssertEqual(t, "received event id", getMemberText(unsubscribedReceiver.WaitForRequest().Body, "id"), closeEventID)
		assertListEqual(t, "feed of a recipient of the opening", tenant.listFeedValues(tidings.FeedQuery{Destination: unsubscribed.ID}, "id"), closeEventID)
		assertListEqual(t, "feed of an unrelated destination", tenant.listFeedValues(tidings.FeedQuery{Destination: unrelated.ID}, "id"))

		tenant.reportData("exposure", "k", formatExposureData("PENDING"))
		assertListEqual(t, "destinations of the next close event", tenant.listRoutedDestinations(*tenant.closeCondition("exposure", "k").EventID), lateSubscriber.ID)
	})
}

func TestCloseCondition_OpeningPruned_RoutesToOpeningRecipients(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		destination, receiver := tenant.createSubscriber("exposure.match")
		tenant.reportData("exposure", "k", formatExposureData("PENDING"))
		st.WaitForDelivery(t, tenant.getClient(), tidings.DeliveryQuery{State: tidings.Succeeded}, 1)
		receiver.WaitForRequest()
		tenant.server.AdvanceClock(100 * 24 * time.Hour)
		testutil.WaitUntil(t, "the opening is pruned", func() bool { return len(tenant.listEventRecords()) == 0 })
		tenant.server.RestartServer()

		openPage := testutil.RequireValue(tenant.getClient().Conditions(t.Context(), tidings.ConditionQuery{}))(t)
		assertListEqual(t, "open conditions", listMemberTexts(openPage.Data, "data.stage"), "PENDING")
		tenant.closeCondition("exposure", "k")
		testutil.AssertEqual(t, "received data", getMemberText(receiver.WaitForRequest().Body, "data"), formatExposureData("REVOKED"))
		assertListEqual(t, "feed", tenant.listFeedValues(tidings.FeedQuery{Destination: destination.ID, Cursor: openPage.FeedCursor}, "type"), "exposure.revoked")
	})
}

func TestCloseCondition_OpeningReplayed_RoutesToReplayRecipients(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		tenant.reportData("exposure", "k", formatExposureData("PENDING"))
		destination, receiver := tenant.createSubscriber("exposure.match")
		testutil.RequireValue(tenant.getClient().StartReplay(t.Context(), tidings.ReplayRange{Since: tenant.getTime().Add(-time.Hour), Include: tidings.IncludeMissing}))(t)
		receiver.WaitForRequest()
		assertListEqual(t, "destinations of the close event", tenant.listRoutedDestinations(*tenant.closeCondition("exposure", "k").EventID), destination.ID)
	})
}

func TestCloseCondition_BaselineOpening_EmitsLiveEvent(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		_, receiver := tenant.createSubscriber()
		opened := tenant.reportCondition("coverage", "k", tidings.Report{Classification: tidings.Baseline, Data: []byte(`{"status":"lagging"}`)})
		assertListEqual(t, "destinations of the opening", tenant.listRoutedDestinations(*opened.EventID))
		tenant.closeCondition("coverage", "k")
		testutil.AssertEqual(t, "received data", getMemberText(receiver.WaitForRequest().Body, "data"), `{"status":"observable"}`)
		assertListEqual(t, "feed", tenant.listFeedValues(tidings.FeedQuery{}, "data.status"), "observable")
	})
}

func TestSuppression_OpenCondition_WithholdsRemindersAndClose(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		tenant.createSubscriber()
		tenant.reportCondition("alert", "k", tidings.Report{Subjects: []string{"ann"}, Data: []byte(alertData)})
		tenant.reportData("alert", "k", alertData) // omits the subjects
		testutil.RequireValue(tenant.getClient().Suppress(t.Context(), tidings.NewSuppression{Subject: "ann"}))(t)
		assertListEqual(t, "open conditions", tenant.listOpenConditions())
		tenant.server.AdvanceClock(6 * time.Hour)
		tenant.runConditionTimers()
		tenant.closeCondition("alert", "k")
		tenant.assertEventTypes("alert.firing", "alert.firing", "alert.resolved")
		for _, record := range tenant.listEventRecords()[1:] {
			assertListEqual(t, "destinations of "+record.Type, tenant.listRoutedDestinations(record.ID))
		}
		assertListEqual(t, "feed", tenant.listFeedValues(tidings.FeedQuery{}, "type"))
	})
}

func TestErasure_OpenCondition_DeletesItAndIgnoresNewReports(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		newSubjectReport := func(subjects ...string) tidings.Report {
			return tidings.Report{Subjects: subjects, Data: []byte(alertData)}
		}
		tenant.reportCondition("alert", "erased", newSubjectReport("ann"))
		tenant.reportCondition("alert", "reassigned", newSubjectReport("ann", "bob"))
		tenant.reportCondition("alert", "reassigned", newSubjectReport("bob"))
		erasure := testutil.RequireValue(tenant.getClient().Suppress(t.Context(), tidings.NewSuppression{Subject: "ann", Erase: true}))(t)
		testutil.WaitUntil(t, "the erasure is done", func() bool {
			return testutil.RequireValue(tenant.getClient().Suppression(t.Context(), erasure.ID))(t).State == tidings.Done
		})
		testutil.AssertEqual(t, "Ignored of a new report", tenant.reportCondition("alert", "erased", newSubjectReport("ann")).Ignored, tidings.IgnoredSuppressed)
		testutil.AssertEqual(t, "Ignored of a close", tenant.closeCondition("alert", "erased").Ignored, tidings.IgnoredNotOpen)
		assertListEqual(t, "open conditions", tenant.listOpenConditions(), "alert/reassigned")
	})
}
