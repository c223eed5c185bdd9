package conditions_test

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
)

const ingestRequestLine = "POST /v1/ingest/alertmanager?tenant=acme"

func formatNotification(alerts ...string) string {
	return `{"version":"4","groupKey":"{}:{}","truncatedAlerts":0,"status":"firing","receiver":"tidings","groupLabels":{},"commonLabels":{},
		"commonAnnotations":{},"externalURL":"https://alertmanager.example.com","notification_reason":"first notification",
		"alerts":[` + strings.Join(alerts, ",") + "]}\n"
}

func formatFullAlert(status string) string {
	return fmt.Sprintf(`{"status":%q,"labels":{"alertname":"SiteDown","site":"shop"},"annotations":{"summary":"Down: \"500\""},
		"startsAt":"2026-01-01T00:00:00Z","endsAt":"0001-01-01T00:00:00Z","generatorURL":"https://prometheus.example.com/graph","fingerprint":"f1"}`, status)
}

func formatMinimalAlert(status, fingerprint string) string {
	return fmt.Sprintf(`{"status":%q,"labels":{"alertname":"Slow"},"annotations":null,"generatorURL":"","fingerprint":%q}`, status, fingerprint)
}

func (tenant testTenant) ingestAlerts(alerts ...string) []tidings.Transition {
	tenant.t.Helper()
	response := tenant.server.SendRequest(ingestRequestLine, formatNotification(alerts...))
	if response.Status != 200 {
		tenant.t.Fatalf("status=%d body=%s, expected 200", response.Status, response.Body)
	}
	var transitions []tidings.Transition
	testutil.RequireNoError(tenant.t, json.Unmarshal(getRawMember([]byte(response.Body), "data"), &transitions))
	return transitions
}

func TestAlertmanagerIngest_FiringAndResolved_OpenAndCloseConditions(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		tenant.setProfile("mosaicdeck")
		first := tenant.ingestAlerts(formatFullAlert("firing"), formatMinimalAlert("firing", "f2"))
		repeated := tenant.ingestAlerts(formatFullAlert("firing"), formatMinimalAlert("resolved", "f3"))
		var ignoredReasons []string
		for _, transition := range repeated {
			ignoredReasons = append(ignoredReasons, string(transition.Ignored))
		}
		assertListEqual(t, "ignored reasons", ignoredReasons, "unchanged", "not_open")
		tenant.ingestAlerts(formatFullAlert("resolved"), formatMinimalAlert("firing", "f2"))
		assertListEqual(t, "open conditions", tenant.listOpenConditions(), "alert/f2")
		// Alertmanager can fire an alert again with its original startsAt.
		reopened := tenant.ingestAlerts(formatFullAlert("firing"))

		const fullEventFormat = `[%q,"SiteDown","shop",%q,"Down: \"500\"","https://prometheus.example.com/graph"]`
		var actualEvents []string
		for _, event := range tenant.getFeedPage(tidings.FeedQuery{}) {
			actualEvents = append(actualEvents, selectMembers(event, "id", "rule", "site", "state", "summary", "url"))
		}
		assertListEqual(t, "feed events", actualEvents,
			fmt.Sprintf(fullEventFormat, first[0].ID, "firing"),
			fmt.Sprintf(`[%q,"Slow",null,"firing","Slow","https://alertmanager.example.com"]`, first[1].ID),
			fmt.Sprintf(fullEventFormat, first[0].ID, "resolved"),
			fmt.Sprintf(fullEventFormat, reopened[0].ID, "firing"))
	})
}

func TestAlertmanagerIngest_RepeatedKeyInOneRequest_AppliesInOrder(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		destination, _ := tenant.createSubscriber("alert.firing")
		tenant.ingestAlerts(formatMinimalAlert("firing", "before"))
		tenant.ingestAlerts(formatMinimalAlert("firing", "f"), formatMinimalAlert("firing", "f"), formatMinimalAlert("resolved", "f"), formatMinimalAlert("resolved", "before"), formatMinimalAlert("firing", "f"))
		tenant.assertEventTypes("alert.firing", "alert.firing", "alert.resolved", "alert.resolved", "alert.firing")
		for _, record := range tenant.listEventRecords() {
			assertListEqual(t, "destinations of "+record.Type, tenant.listRoutedDestinations(record.ID), destination.ID)
		}
		assertListEqual(t, "open conditions", tenant.listOpenConditions(), "alert/f")
	})
}

func TestAlertmanagerIngest_InvalidBodyOrRole_CreatesNoEvent(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		for body, field := range map[string]string{
			``:        "alerts",
			alertData: "alerts",
			`[]`:      "body",
			formatNotification(formatFullAlert("firing"), formatMinimalAlert("firing", "")):   "alerts[1].fingerprint",
			formatNotification(formatFullAlert("firing"), formatMinimalAlert("pending", "f")): "alerts[1].status",
		} {
			if response := tenant.server.SendRequest(ingestRequestLine, body); response.Status != 422 || getMemberText([]byte(response.Body), "field") != field {
				t.Errorf("request %s: status=%d body=%s, expected 422 with field %s", body, response.Status, response.Body, field)
			}
		}
		for role, status := range map[tidings.Role]int{tidings.RoleTenant: 403, tidings.RolePublisher: 200} {
			key := testutil.RequireValue(tenant.getClient().CreateKey(t.Context(), tidings.NewKey{Role: role}))(t)
			testutil.AssertEqual(t, "status for role "+string(role), tenant.server.SendRequest("POST /v1/ingest/alertmanager", formatNotification(), "Authorization: Bearer "+key.Key).Status, status)
		}
		tenant.assertEventTypes()
	})
}

func TestAlertmanagerIngest_NoSummaryAnnotation_AddsLabelsToSummary(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		tenant.setProfile("mosaicdeck")
		const alertFormat = `{"status":"firing","fingerprint":%q,"labels":{"job":"node","instance":%[1]q,"alertname":"Down"}}`
		tenant.ingestAlerts(fmt.Sprintf(alertFormat, "a:9100"), fmt.Sprintf(alertFormat, "b:9100"))
		assertListEqual(t, "summaries", tenant.listFeedValues(tidings.FeedQuery{}, "summary"),
			"Down (instance=a:9100, job=node)", "Down (instance=b:9100, job=node)")
	})
}
