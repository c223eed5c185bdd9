package conditions_test

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// countConcurrentEvents calls sendRequest in count goroutines, and returns the number of events emitted.
func countConcurrentEvents(t *testing.T, count int, sendRequest func(int) (tidings.Transition, error)) int32 {
	var eventCount atomic.Int32
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() {
			if transition, err := sendRequest(i); err != nil {
				t.Error(err)
			} else if transition.EventID != nil {
				eventCount.Add(1)
			}
		})
	}
	group.Wait()
	return eventCount.Load()
}

// startNodes starts a second node, except on SQLite, and returns the tenant on each node.
func (tenant testTenant) startNodes() []testTenant {
	if tenant.server.Config.Database == "" {
		return []testTenant{tenant}
	}
	return []testTenant{tenant, {tenant.t, tenant.server.StartNode(), tenant.name}}
}

func TestReportCondition_ConcurrentDuplicates_EmitOneEvent(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		nodes := tenant.startNodes()
		for _, stage := range []string{"PENDING", "CONFIRMED"} {
			testutil.AssertEqual(t, "event count for stage "+stage, countConcurrentEvents(t, 30, func(i int) (tidings.Transition, error) {
				return nodes[i%len(nodes)].getClient().Report(t.Context(), "exposure", "k", tidings.Report{Data: []byte(formatExposureData(stage))})
			}), 1)
		}
		testutil.AssertEqual(t, "close event count", countConcurrentEvents(t, 30, func(i int) (tidings.Transition, error) {
			return nodes[i%len(nodes)].getClient().CloseCondition(t.Context(), "exposure", "k", tidings.Closing{})
		}), 1)
		tenant.assertEventTypes("exposure.match", "exposure.match", "exposure.revoked")
	})
}

func TestCloseCondition_FiringEventPendingRetry_IsDeliveredAfterIt(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		tenant.setProfile("mosaicdeck")
		_, receiver := tenant.createSubscriber()
		receiver.SetStatus(500)
		opened := tenant.reportData("alert", "k", alertData)
		if !regexp.MustCompile(`^ae_[0-9A-HJKMNP-TV-Z]{26}$`).MatchString(opened.ID) {
			t.Errorf("condition id=%s, expected ae_ and a ULID", opened.ID)
		}
		failed := st.WaitForDelivery(t, tenant.getClient(), tidings.DeliveryQuery{Event: *opened.EventID}, 1)
		receiver.SetStatus(200)
		closed := tenant.closeCondition("alert", "k")
		blocked := st.WaitForDelivery(t, tenant.getClient(), tidings.DeliveryQuery{Event: *closed.EventID}, 0)
		testutil.AssertEqual(t, "BlockedBy of the resolved event", blocked.BlockedBy, failed.ID)

		tenant.server.AdvanceClock(failed.NextAttemptAt.Sub(tenant.getTime()))
		for _, state := range []string{"firing", "firing", "resolved"} {
			body := receiver.WaitForRequest().Body
			testutil.AssertEqual(t, "request body", string(body), fmt.Sprintf(
				`{"id":%q,"rule":"site_down","site":null,"state":%q,"summary":"Down: HTTP 500","url":"https://example.com/1","at":%q}`,
				opened.ID, state, getMemberText(body, "at")))
		}
		if reopened := tenant.reportData("alert", "k", alertData); reopened.ID == opened.ID {
			t.Error("the reopened condition has the previous id, expected a new id")
		}
	})
}

func TestConditionRequests_Invalid_AreRejectedWithField(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		tenant.reportData("exposure", "open", formatExposureData("PENDING"))
		const reportRequestLine = "PUT /v1/conditions/alert/k?tenant=acme"
		for _, test := range []struct {
			requestLine, body string
			expectedStatus    int
			expectedField     string
		}{
			{"PUT /v1/conditions/nothing/k?tenant=acme", `{"data":{}}`, 404, "kind"},
			{"PUT /v1/conditions/tidings.failing/k?tenant=acme", `{"data":{}}`, 404, "kind"},
			{"PUT /v1/conditions/alert/k", `{"data":` + alertData + `}`, 422, "tenant"},
			{"PUT /v1/conditions/alert/k?tenant=tidings", `{"data":` + alertData + `}`, 422, "tenant"},
			{"PUT /v1/conditions/alert/a%00b?tenant=acme", `{"data":` + alertData + `}`, 422, "path"},
			{"PUT /v1/conditions/alert/a%FFb?tenant=acme", `{"data":` + alertData + `}`, 422, "path"},
			{"PUT /v1/conditions/alert/" + strings.Repeat("k", 5000) + "?tenant=acme", `{"data":` + alertData + `}`, 422, "key"},
			{reportRequestLine, `{}`, 422, "data"},
			{reportRequestLine, `{"data":[]}`, 422, "data"},
			{reportRequestLine, `{"data":{"rule":"r","summary":"s"}}`, 422, "data.url"},
			{reportRequestLine, `{"data":{"rule":"r","summary":null,"url":"u"}}`, 422, "data.summary"},
			{reportRequestLine, `{"expiresAt":"2001-01-01T00:00:00Z","data":` + alertData + `}`, 422, "expiresAt"},
			{reportRequestLine, `{"classification":"old","data":` + alertData + `}`, 422, "classification"},
			{reportRequestLine, `{"id":"a b","data":` + alertData + `}`, 422, "id"},
			{reportRequestLine, `{"subjects":[""],"data":` + alertData + `}`, 422, "subjects[0]"},
			{"PUT /v1/conditions/exposure/k?tenant=acme", `{"data":{"customer_address_ref":"a"}}`, 422, "data.evidence_ref"},
			{"PUT /v1/conditions/coverage/k?tenant=acme", `{"data":{"status":"observable"}}`, 422, "data.status"},
			{"POST /v1/conditions/exposure/open/close?tenant=acme", `{"data":{"stage":"CLEARED"}}`, 422, "data.stage"},
			{"POST /v1/conditions/exposure/open/close?tenant=acme", `{"data":{"stage":null}}`, 422, "data.stage"},
			{"POST /v1/conditions/exposure/open/close?tenant=acme", `{"data":{"evidence_ref":null}}`, 422, "data.evidence_ref"},
			{"GET /v1/conditions?tenant=acme&kind=nothing", "", 422, "kind"},
		} {
			if response := tenant.server.SendRequest(test.requestLine, test.body); response.Status != test.expectedStatus || getMemberText([]byte(response.Body), "field") != test.expectedField {
				t.Errorf("%.60s %s: status=%d body=%s, expected %d with field %s", test.requestLine, test.body, response.Status, response.Body, test.expectedStatus, test.expectedField)
			}
		}
		tenant.assertEventTypes("exposure.match")
	})
}

func TestReportCondition_KeyWithSpecialCharacters_IsPreserved(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		for _, key := range []string{"a/b", "a/close", "ü ?#%{}", "A", "a", ".", "..", "a//b/"} {
			if tenant.reportData("alert", key, alertData).EventID == nil {
				t.Errorf("the report for key %q emitted no event, expected a new condition", key)
			}
			testutil.AssertEqual(t, "last open condition", tenant.listOpenConditions()[len(tenant.listOpenConditions())-1], "alert/"+key)
		}
	})
}

func TestCloseCondition_RepeatedIdempotencyKey_DoesNotCloseNextOpening(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		const requestLine, key = "POST /v1/conditions/alert/k/close?tenant=acme", "Idempotency-Key: once"
		tenant.reportData("alert", "k", alertData)
		first := tenant.server.SendRequest(requestLine, "", key)
		tenant.reportData("alert", "k", alertData)
		testutil.AssertEqual(t, "response to the repeated request", tenant.server.SendRequest(requestLine, "", key).Body, first.Body)
		tenant.assertEventTypes("alert.firing", "alert.resolved", "alert.firing")
	})
}

func TestListConditions_ChangesDuringPagination_AppearAfterFeedCursor(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		tenant.setProfile("foreshock")
		listConditions := func(query tidings.ConditionQuery) tidings.ConditionPage[tidings.PublicEvent] {
			return testutil.RequireValue(tenant.getClient().Conditions(t.Context(), query))(t)
		}
		empty := listConditions(tidings.ConditionQuery{})
		var ids []string
		for _, key := range []string{"a", "b", "c"} {
			ids = append(ids, *tenant.reportData("exposure", key, formatExposureData("PENDING")).EventID)
		}
		tenant.switchTenant("other").reportData("exposure", "d", formatExposureData("PENDING"))
		assertListEqual(t, "feed after the cursor of an empty list", tenant.listFeedValues(tidings.FeedQuery{Cursor: empty.FeedCursor}, "event_id"), ids...)

		first := listConditions(tidings.ConditionQuery{Limit: 2})
		laterEventIDs := []string{*tenant.closeCondition("exposure", "a").EventID, *tenant.reportData("alert", "a", alertData).EventID}
		second := listConditions(tidings.ConditionQuery{Cursor: first.NextCursor})
		assertListEqual(t, "open conditions", listMemberTexts(append(first.Data, second.Data...), "event_id"), ids...)
		assertListEqual(t, "feed after the cursor of the last page", tenant.listFeedValues(tidings.FeedQuery{Cursor: second.FeedCursor}, "event_id"), laterEventIDs...)
		assertListEqual(t, "open conditions of kind alert", listMemberTexts(listConditions(tidings.ConditionQuery{Kind: "alert"}).Data, "event_type"), "alert.firing")
	})
}
