package conditions_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestReminders_DowntimeOfSeveralIntervals_EmitOneReminder(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		tenant.setProfile("mosaicdeck")
		_, receiver := tenant.createSubscriber()
		opened := tenant.reportData("alert", "k", alertData)
		st.WaitForDelivery(t, tenant.getClient(), tidings.DeliveryQuery{State: tidings.Succeeded}, 1)
		receiver.WaitForRequest()
		tenant.server.AdvanceClock(5 * time.Hour)
		tenant.reportData("alert", "k", `{"rule":"site_down","summary":"Down: timeout","url":"https://example.com/1"}`)
		tenant.runConditionTimers()
		tenant.assertEventTypes("alert.firing")

		tenant.server.StopGracefully()
		tenant.server.AdvanceClock(20 * time.Hour)
		tenant.server.StartStoppedServer()
		testutil.AssertEqual(t, "reminder members", selectMembers(receiver.WaitForRequest().Body, "id", "state", "summary"), fmt.Sprintf(`[%q,"firing","Down: timeout"]`, opened.ID))
		tenant.server.AdvanceClock(5 * time.Hour)
		tenant.runConditionTimers()
		tenant.assertEventTypes("alert.firing", "alert.firing")

		tenant.closeCondition("alert", "k")
		tenant.server.AdvanceClock(7 * time.Hour)
		tenant.runConditionTimers()
		tenant.assertEventTypes("alert.firing", "alert.firing", "alert.resolved")
	})
}

func TestExpiry_DueDuringDowntime_ClosesAfterRestart(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		tenant.setProfile("foreshock")
		_, receiver := tenant.createSubscriber("exposure.revoked")
		report := tidings.Report{ExpiresAt: tenant.getTime().Add(time.Hour).Truncate(time.Second), Data: []byte(formatExposureData("PENDING"))}
		tenant.reportCondition("exposure", "expires", report)
		tenant.reportCondition("exposure", "expiry-cleared", report)
		tenant.reportData("exposure", "expiry-cleared", formatExposureData("PENDING"))
		tenant.server.StopGracefully()
		tenant.server.AdvanceClock(2 * time.Hour)
		tenant.server.StartStoppedServer()
		testutil.AssertEqual(t, "revocation members", selectMembers(receiver.WaitForRequest().Body, "stage", "customer_address_ref", "evidence_ref", "occurred_at"),
			fmt.Sprintf(`["EXPIRED","a1","e1",%q]`, report.ExpiresAt.Format(time.RFC3339)))
		assertListEqual(t, "open conditions", tenant.listOpenConditions(), "exposure/expiry-cleared")
	})
}

func TestExpiry_BeforeUnixEpoch_ClosesCondition(t *testing.T) {
	runForTenant(t, func(_ *testing.T, tenant testTenant) {
		occurredAt := time.Date(1960, 1, 1, 0, 0, 0, 0, time.UTC)
		tenant.reportCondition("exposure", "k", tidings.Report{OccurredAt: occurredAt, ExpiresAt: occurredAt.Add(time.Hour), Data: []byte(formatExposureData("PENDING"))})
		tenant.runConditionTimers()
		tenant.assertEventTypes("exposure.match", "exposure.revoked")
	})
}

func TestReminders_ConcurrentNodes_EmitOncePerCondition(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		const conditionCount = 250 // more than one batch of the job
		nodes := tenant.startNodes()
		countConcurrentEvents(t, conditionCount, func(i int) (tidings.Transition, error) {
			return tenant.getClient().Report(t.Context(), "alert", fmt.Sprint(i), tidings.Report{Data: []byte(alertData)})
		})
		tenant.server.AdvanceClock(6 * time.Hour)
		var group sync.WaitGroup
		for i := range 4 {
			group.Go(func() {
				if _, err := nodes[i%len(nodes)].server.Maintenance.ProcessDueConditions(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		tenant.runConditionTimers()
		testutil.AssertEqual(t, "event count", len(tenant.listEventRecords()), 2*conditionCount)

		// The remaining node runs the job, regardless of which node ran it before.
		remainingNode := nodes[len(nodes)-1]
		if len(nodes) > 1 {
			tenant.server.StopGracefully()
		}
		tenant.server.AdvanceClock(6 * time.Hour)
		testutil.WaitUntil(t, "every condition has a second reminder", func() bool { return len(remainingNode.listEventRecords()) == 3*conditionCount })
	})
}

func TestReminders_CatalogKind_UseConfiguredInterval(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		_, receiver := tenant.createSubscriber()
		tenant.reportData("pager", "k", alertData)
		if first, second := receiver.WaitForRequest().Body, receiver.WaitForRequest().Body; getMemberText(second, "type") != "alert.firing" || getMemberText(first, "id") == getMemberText(second, "id") {
			t.Errorf("second request=%s, expected a reminder of %s", second, first)
		}
	}, st.WithCatalog(t, "conditions:\n  pager:\n    extends: alert\n    remind: 200ms\n"))
}
