package recovery_test

import (
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/source"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

func createAcmeTenant(t testing.TB, s *Server) {
	t.Helper()
	testutil.RequireValue(s.Client.SetTenant(t.Context(), "acme", tidings.TenantChange{}))(t)
}

func assertTenantNames(t *testing.T, s *Server, expected ...string) {
	t.Helper()
	var names []string
	for _, tenant := range testutil.CollectAll(t, s.Client.Tenants(t.Context(), tidings.TenantQuery{})) {
		names = append(names, tenant.Name)
	}
	assertIDs(t, "tenants", names, expected...)
}

// assertRequestsReturn404 sends each request line with its body, without and with an idempotency key.
func assertRequestsReturn404(t *testing.T, s *Server, expectedDetail string, bodiesByRequest map[string]string) {
	t.Helper()
	for requestLine, body := range bodiesByRequest {
		for _, headers := range [][]string{nil, {"Idempotency-Key: k"}} {
			if response := s.SendRequest(requestLine, body, headers...); response.Status != 404 || !strings.Contains(response.Body, expectedDetail) {
				t.Errorf("%s with headers=%v: status=%d body=%s, expected 404 and %q", requestLine, headers, response.Status, response.Body, expectedDetail)
			}
		}
	}
}

func TestOperationsOnStoredData_UnknownTenant_Return404AndCreateNothing(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		PublishEvent(t, acme, newEventWithSubjects("e", "ann"))
		assertRequestsReturn404(t, s, "no such tenant", map[string]string{
			"POST /v1/suppressions?tenant=ACME":         `{"subject":"ann","erase":true}`,
			"POST /v1/suppressions?tenant=Acme":         `{"subject":"ann"}`,
			"POST /v1/replays?tenant=ACME":              `{"since":"2020-01-01T00:00:00Z"}`,
			"POST /v1/destinations/dry-run?tenant=ACME": `{}`,
		})
		assertTenantNames(t, s, "acme")
	})
}

func TestDeleteTenant_ImplicitCreation_IsRefused(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		drainNode(t, s)
		publishWithIDs(t, acme, "e")
		testutil.RequireNoError(t, s.Client.DeleteTenant(t.Context(), "acme"))
		assertCreationIsRefused := func() {
			assertRequestsReturn404(t, s, "acme was deleted", map[string]string{
				"POST /v1/events?tenant=acme":               `{"type":"a","data":{}}`,
				"PUT /v1/conditions/coverage/k?tenant=acme": `{"data":{"status":"lagging"}}`,
				"POST /v1/destinations?tenant=acme":         `{"url":"` + NewReceiver(t).URL + `"}`,
				"POST /v1/keys?tenant=acme":                 `{"role":"reader"}`,
			})
			assertProblem(t, getError(acme.CreatePortalLink(t.Context())), 404, tidings.CodeNotFound)
			assertProblem(t, getError(acme.CloseCondition(t.Context(), "coverage", "k", tidings.Closing{})), 404, tidings.CodeNotFound)
			events := []tidings.Event{{Tenant: "other", Type: "a", Data: []byte(`{}`)}, {Tenant: "acme", Type: "a", Data: []byte(`{}`)}}
			if detail := assertProblem(t, getError(s.Client.PublishBatch(t.Context(), events)), 404, tidings.CodeNotFound); !strings.HasPrefix(detail, "events[1].tenant") {
				t.Errorf("detail=%q, expected the field events[1].tenant", detail)
			}
			errs := s.Service.PublishEach(t.Context(), auth.NewSourceCaller("outbox"), events)
			if _, isRejected := source.AsRejection(errs[1]); errs[0] != nil || !isRejected {
				t.Errorf("PublishEach errors=%v, expected nil and a rejection", errs)
			}
			assertTenantNames(t, s, "other")
		}
		assertCreationIsRefused()
		runToCompletion(t, func() (bool, error) { return s.Maintenance.PurgeTenants(t.Context()) })
		assertCreationIsRefused()

		createAcmeTenant(t, s)
		publishWithIDs(t, acme, "new")
		assertFeed(t, acme, tidings.FeedQuery{}, "new")
	})
}

func TestDeleteTenant_Erasures_ApplyToRecreatedTenant(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		drainNode(t, s)
		PublishEvent(t, acme, newEventWithSubjects("before", "ann"))
		erasure := runSuppression(t, acme, tidings.NewSuppression{Subject: "ann", Erase: true})
		purgeTenants := func() { runToCompletion(t, func() (bool, error) { return s.Maintenance.PurgeTenants(t.Context()) }) }
		for _, isPurgedFirst := range []bool{true, false} {
			testutil.RequireNoError(t, s.Client.DeleteTenant(t.Context(), "acme"))
			if isPurgedFirst {
				purgeTenants()
			}
			testutil.AssertEqual(t, "tenant of the erasure", testutil.RequireValue(s.Client.Suppression(t.Context(), erasure.ID))(t).Tenant, "acme")
			createAcmeTenant(t, s)
			purgeTenants()
			PublishEvent(t, acme, newEventWithSubjects("erased", "ann"))
			PublishEvent(t, acme, newEventWithSubjects("stored", "bob"))
			assertFeed(t, acme, tidings.FeedQuery{}, "stored")
			assertProblem(t, getError(acme.EventRecord(t.Context(), "erased")), 404, tidings.CodeNotFound)
		}
	})
}
