package conditions_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// waitForReceivedTypes waits until no delivery is pending, and returns the event type of every request to receiver.
func (tenant testTenant) waitForReceivedTypes(receiver *st.Receiver) (types []string) {
	tenant.t.Helper()
	st.WaitForEmptyQueue(tenant.t, tenant.getClient())
	for _, request := range receiver.ListRequests() {
		types = append(types, getMemberText(request.Body, "type"))
	}
	return types
}

func (tenant testTenant) runReplay(replayRange tidings.ReplayRange) {
	tenant.t.Helper()
	replayRange.Since = tenant.getTime().Add(-time.Hour)
	id := testutil.RequireValue(tenant.getClient().StartReplay(tenant.t.Context(), replayRange))(tenant.t).ID
	testutil.WaitUntil(tenant.t, "the replay is done", func() bool {
		return testutil.RequireValue(tenant.getClient().Replay(tenant.t.Context(), id))(tenant.t).State == tidings.Done
	})
}

func TestReplay_FiringEvent_IsFollowedByResolvedEvent(t *testing.T) {
	const firing, resolved = "alert.firing", "alert.resolved"
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		_, receiver := st.CreateReceiverDestination(t, tenant.getClient(), tidings.DestinationChange{Retry: &tidings.Retry{Delays: []tidings.Duration{}}})
		receiver.SetStatus(http.StatusInternalServerError)
		tenant.reportData("alert", "k", alertData)
		deadLetter := st.WaitForDelivery(t, tenant.getClient(), tidings.DeliveryQuery{State: tidings.Failed}, 1)
		receiver.SetStatus(http.StatusOK)
		tenant.closeCondition("alert", "k")
		assertListEqual(t, "types received before any replay", tenant.waitForReceivedTypes(receiver), firing, resolved)

		tenant.runReplay(tidings.ReplayRange{})
		assertListEqual(t, "types received after replaying dead letters", tenant.waitForReceivedTypes(receiver)[2:], firing, resolved)
		testutil.RequireValue(tenant.getClient().ReplayDelivery(t.Context(), deadLetter.ID))(t)
		assertListEqual(t, "types received after replaying one delivery", tenant.waitForReceivedTypes(receiver)[4:], firing, resolved)
		tenant.runReplay(tidings.ReplayRange{Include: tidings.IncludeAll})
		assertListEqual(t, "types received after replaying all deliveries", tenant.waitForReceivedTypes(receiver)[6:], firing, resolved)
	})
}

func TestReplay_ResolvedEventPendingRetry_IsOrderedAfterFiringEvent(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		_, receiver := st.CreateReceiverDestination(t, tenant.getClient(), tidings.DestinationChange{Retry: &tidings.Retry{Delays: []tidings.Duration{tidings.Duration(time.Hour)}}})
		tenant.reportData("alert", "k", alertData)
		opening := st.WaitForDelivery(t, tenant.getClient(), tidings.DeliveryQuery{State: tidings.Succeeded}, 1)
		receiver.SetStatus(http.StatusInternalServerError)
		st.WaitForDelivery(t, tenant.getClient(), tidings.DeliveryQuery{Event: *tenant.closeCondition("alert", "k").EventID}, 1)
		receiver.SetStatus(http.StatusOK)
		testutil.RequireValue(tenant.getClient().ReplayDelivery(t.Context(), opening.ID))(t)
		assertListEqual(t, "types received after the replay", tenant.waitForReceivedTypes(receiver)[2:], "alert.firing", "alert.resolved")
	})
}

func TestReplay_UnorderedKind_AddsOnlyUnroutedClose(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		opened := tenant.reportData("exposure", "k", formatExposureData("PENDING"))
		tenant.closeCondition("exposure", "k")
		_, receiver := tenant.createSubscriber("exposure.match")
		beforeClose := tenant.listEventRecords()[0].AcceptedAt.Add(time.Microsecond)
		tenant.runReplay(tidings.ReplayRange{Until: beforeClose, Include: tidings.IncludeMissing})
		assertListEqual(t, "types received after replaying missing events", sortStrings(tenant.waitForReceivedTypes(receiver)...), "exposure.match", "exposure.revoked")

		match := st.WaitForDelivery(t, tenant.getClient(), tidings.DeliveryQuery{Event: *opened.EventID}, 1)
		testutil.RequireValue(tenant.getClient().ReplayDelivery(t.Context(), match.ID))(t)
		assertListEqual(t, "types received after replaying one delivery", tenant.waitForReceivedTypes(receiver)[2:], "exposure.match")
	})
}
