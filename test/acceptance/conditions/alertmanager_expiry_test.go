package conditions_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
)

func (tenant testTenant) advanceConditionTimers(duration time.Duration) {
	tenant.server.AdvanceClock(duration)
	tenant.runConditionTimers()
}

func TestAlertmanagerIngest_RepeatsStop_ConditionExpires(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		for range 2 {
			tenant.ingestAlerts(formatFullAlert("firing"))
			tenant.advanceConditionTimers(24*time.Hour + 10*time.Minute)
			assertListEqual(t, "open conditions", tenant.listOpenConditions(), "alert/f1")
		}
		tenant.advanceConditionTimers(time.Hour)
		assertListEqual(t, "open conditions", tenant.listOpenConditions())
		tenant.ingestAlerts(formatFullAlert("firing"), formatFullAlert("resolved"))

		var closes []string
		for _, record := range tenant.listEventRecords() {
			if record.Type == "alert.resolved" {
				data := testutil.RequireValue(tenant.getClient().EventRecord(t.Context(), record.ID))(t).Data
				closes = append(closes, selectMembers(data, "state", "expired", "summary"))
			}
		}
		assertListEqual(t, "closes", closes, `["resolved",true,"Down: \"500\" (expired: no longer reported)"]`, `["resolved",,"Down: \"500\""]`)
	})
}

func TestAlertmanagerIngest_ExpiryUnderMosaicdeckProfile_IsDeliveredWithSummarySuffix(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		tenant.setProfile("mosaicdeck")
		_, receiver := tenant.createSubscriber()
		tenant.ingestAlerts(formatMinimalAlert("firing", "f"))
		receiver.WaitForRequest()
		tenant.advanceConditionTimers(2 * time.Hour)
		testutil.AssertEqual(t, "closing event", selectMembers(receiver.WaitForRequest().Body, "state", "summary"), `["resolved","Slow (expired: no longer reported)"]`)
	}, func(config *server.Config) { config.AlertmanagerExpiry = server.Duration(time.Hour) })
}

func TestAlertmanagerIngest_AlertsDifferInInstance_KeepLabelsAndAnnotations(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		const alertFormat = `{"status":"firing","fingerprint":%q,"labels":{"instance":%[1]q,"alertname":"Down"},"annotations":{"runbook":"r"}}`
		tenant.ingestAlerts(fmt.Sprintf(alertFormat, "a:80"), fmt.Sprintf(alertFormat, "b:80"))
		assertListEqual(t, "labels", tenant.listFeedValues(tidings.FeedQuery{}, "data.labels"),
			`{"alertname":"Down","instance":"a:80"}`, `{"alertname":"Down","instance":"b:80"}`)
		assertListEqual(t, "annotations", tenant.listFeedValues(tidings.FeedQuery{}, "data.annotations.runbook"), "r", "r")
	})
}

func TestAlertmanagerIngest_TruncatedAlerts_LogsWarning(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		tenant.ingestAlerts(formatFullAlert("firing"))
		body := strings.Replace(formatNotification(formatFullAlert("firing")), `"truncatedAlerts":0`, `"truncatedAlerts":7`, 1)
		testutil.AssertEqual(t, "status", tenant.server.SendRequest(ingestRequestLine, body).Status, 200)
		if log := tenant.server.GetLog(); strings.Count(log, "truncatedAlerts=") != 1 || !strings.Contains(log, "tenant=acme truncatedAlerts=7") {
			t.Errorf("log=%s, expected one warning with truncatedAlerts=7", log)
		}
	})
}
