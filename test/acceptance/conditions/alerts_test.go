package conditions_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// publishAndWaitForAttempts publishes count events, and returns their deliveries to destinationID after the first attempt of each.
func (tenant testTenant) publishAndWaitForAttempts(count int, destinationID string) (deliveries []tidings.Delivery) {
	tenant.t.Helper()
	for range count {
		id := st.PublishEvent(tenant.t, tenant.getClient(), tidings.Event{})
		deliveries = append(deliveries, st.WaitForDelivery(tenant.t, tenant.getClient(), tidings.DeliveryQuery{Event: id, Destination: destinationID}, 1))
	}
	return deliveries
}

func (tenant testTenant) assertOpenAlerts(expected ...string) {
	tenant.t.Helper()
	tenant.runAlertReview()
	assertListEqual(tenant.t, "open conditions of "+tenant.name, tenant.listOpenConditions(), expected...)
}

func TestAccountAlerts_DeadLetters_OpenOneAlertUntilReplayedOrDismissed(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		failing, failingReceiver := st.CreateReceiverDestination(t, tenant.getClient(), tidings.DestinationChange{Retry: st.NewRetrySchedule()})
		failingReceiver.SetStatus(500)
		alertSubscriber, alertReceiver := tenant.createSubscriber("tidings.*")
		wildcardSubscriber, _ := tenant.createSubscriber("*")
		operator := tenant.switchTenant(tidings.OperatorTenant)
		_, operatorReceiver := operator.createSubscriber()
		otherTenant := tenant.switchTenant("other")
		otherTenant.createSubscriber("tidings.*")

		deadLetters := tenant.publishAndWaitForAttempts(3, failing.ID)
		firing := alertReceiver.WaitForRequest().Body
		for _, body := range [][]byte{firing, operatorReceiver.WaitForRequest().Body} {
			testutil.AssertEqual(t, "alert members", selectMembers(body, "type", "data.state", "data.tenant", "data.destinationId"),
				fmt.Sprintf(`["tidings.dead_letters.firing","firing","acme",%q]`, failing.ID))
		}
		assertListEqual(t, "destinations of the alert", tenant.listRoutedDestinations(getMemberText(firing, "id")), alertSubscriber.ID)
		tenant.assertOpenAlerts("tidings.dead_letters/" + failing.ID)
		operator.assertOpenAlerts("tidings.dead_letters/acme/" + failing.ID)
		assertListEqual(t, "open condition ids", listMemberTexts(testutil.RequireValue(tenant.getClient().Conditions(t.Context(), tidings.ConditionQuery{}))(t).Data, "id"), getMemberText(firing, "id"))
		testutil.AssertEqual(t, "feed event count", len(tenant.listFeedValues(tidings.FeedQuery{}, "type")), 3)
		testutil.AssertEqual(t, "feed event count of the wildcard subscriber", len(tenant.listFeedValues(tidings.FeedQuery{Destination: wildcardSubscriber.ID, Alerts: true}, "type")), 3)
		testutil.AssertEqual(t, "feed event count with Alerts=true", len(tenant.listFeedValues(tidings.FeedQuery{Alerts: true}, "type")), 4)

		failingReceiver.SetStatus(200)
		testutil.RequireValue(tenant.getClient().ReplayDelivery(t.Context(), deadLetters[0].ID))(t)
		testutil.RequireValue(tenant.getClient().DismissDelivery(t.Context(), deadLetters[1].ID))(t)
		tenant.assertOpenAlerts("tidings.dead_letters/" + failing.ID)
		testutil.RequireValue(tenant.getClient().StartReplay(t.Context(), tidings.ReplayRange{Since: tenant.getTime().Add(-time.Hour), Dismiss: true}))(t)
		testutil.AssertEqual(t, "type of the tenant's next alert", getMemberText(alertReceiver.WaitForRequest().Body, "type"), "tidings.dead_letters.resolved")
		testutil.AssertEqual(t, "type of the operator's next alert", getMemberText(operatorReceiver.WaitForRequest().Body, "type"), "tidings.dead_letters.resolved")
		tenant.assertOpenAlerts()
		otherTenant.assertEventTypes()
	})
}

func TestAccountAlerts_FailingDestination_OpenUntilRecovery(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		settings := tidings.DestinationChange{Retry: st.NewRetrySchedule(time.Hour)}
		settings.EventTypes = &[]string{"order.*", "tidings.*"}
		destination, receiver := st.CreateReceiverDestination(t, tenant.getClient(), settings)
		receiver.SetHandler(func(w http.ResponseWriter, r st.Request) {
			if getMemberText(r.Body, "type") == "order.created" {
				w.WriteHeader(http.StatusInternalServerError)
			}
		})
		tenant.publishAndWaitForAttempts(5, destination.ID)
		tenant.assertOpenAlerts()
		tenant.server.AdvanceClock(time.Minute)
		tenant.assertOpenAlerts("tidings.failing/" + destination.ID)

		// A successful delivery of the alert itself does not count as a recovery.
		st.WaitForDelivery(t, tenant.getClient(), tidings.DeliveryQuery{State: tidings.Succeeded}, 1)
		tenant.server.RestartServer()
		tenant.assertOpenAlerts("tidings.failing/" + destination.ID)

		receiver.SetStatus(200)
		tenant.publishAndWaitForAttempts(1, destination.ID)
		tenant.assertOpenAlerts()
	})
}

func TestAccountAlerts_DisabledDestination_OpenUntilEnabledOrDeleted(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		tenant.setProfile("standard")
		destination, receiver := tenant.createSubscriber()
		_, alertReceiver := st.CreateReceiverDestination(t, tenant.getClient(), tidings.DestinationChange{Profile: new("mosaicdeck"),
			EventTypes: &[]string{"tidings.disabled.firing"}})
		receiver.SetStatus(410)
		tenant.publishAndWaitForAttempts(1, destination.ID)
		tenant.assertOpenAlerts("tidings.dead_letters/"+destination.ID, "tidings.disabled/"+destination.ID)
		tenant.changeDestination(destination.ID, tidings.DestinationChange{State: new(tidings.Active)})
		tenant.assertOpenAlerts("tidings.dead_letters/" + destination.ID)
		firing, resolved := alertReceiver.WaitForRequest().Body, alertReceiver.WaitForRequest().Body
		testutil.AssertEqual(t, "close event members", selectMembers(resolved, "id", "rule", "state"), fmt.Sprintf(`[%q,"disabled","resolved"]`, getMemberText(firing, "id")))
		if link := getMemberText(firing, "url"); !strings.HasPrefix(link, tenant.server.URL+"/destinations/"+destination.ID) {
			t.Errorf("alert url=%s, expected the destination's page", link)
		}

		testutil.RequireNoError(t, tenant.getClient().DeleteDestination(t.Context(), destination.ID))
		tenant.assertOpenAlerts()
	})
}

func TestAccountAlerts_TenantDeleted_CloseForOperator(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		operator := tenant.switchTenant(tidings.OperatorTenant)
		operator.createSubscriber()
		destination, _ := st.CreateReceiverDestination(t, tenant.getClient(), tidings.DestinationChange{State: new(tidings.Disabled)})
		operator.assertOpenAlerts("tidings.disabled/acme/" + destination.ID)
		testutil.RequireNoError(t, tenant.server.Client.DeleteTenant(t.Context(), tenant.name))
		operator.assertOpenAlerts()
		if _, err := tenant.server.Client.Tenant(t.Context(), tenant.name); !tidings.HasCode(err, tidings.CodeNotFound) {
			t.Errorf("err=%v for the deleted tenant, expected not_found", err)
		}
	})
}

func TestAccountAlerts_AlertDeliveryFails_OpenNoFurtherAlert(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		operator := tenant.switchTenant(tidings.OperatorTenant)
		settings := tidings.DestinationChange{Retry: st.NewRetrySchedule()}
		settings.EventTypes = &[]string{"tidings.*"}
		for _, owner := range []testTenant{tenant, operator} {
			for _, status := range []int{410, 500} {
				_, receiver := st.CreateReceiverDestination(t, owner.getClient(), settings)
				receiver.SetStatus(status)
			}
		}
		// Each disabled destination causes one alert. This many failed deliveries exceed the threshold of the failing alert.
		const disabledCount = 6
		for range disabledCount {
			st.CreateReceiverDestination(t, tenant.getClient(), tidings.DestinationChange{State: new(tidings.Disabled)})
		}
		tenant.runAlertReview()
		testutil.WaitUntil(t, "every alert has failed", func() bool {
			return len(testutil.CollectAll(t, tenant.server.Client.Deliveries(t.Context(), tidings.DeliveryQuery{State: tidings.Failed}))) >= 4*disabledCount
		})
		tenant.server.AdvanceClock(time.Hour)
		tenant.runAlertReview()
		testutil.AssertEqual(t, "tenant's alert count", len(tenant.listEventRecords()), disabledCount)
		testutil.AssertEqual(t, "operator's alert count", len(operator.listEventRecords()), disabledCount)
	})
}
