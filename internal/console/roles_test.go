package console_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/console"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

const (
	statusOK             = http.StatusOK
	statusRedirect       = http.StatusSeeOther
	statusForbidden      = http.StatusForbidden
	statusNotFound       = http.StatusNotFound
	statusUnauthorized   = http.StatusUnauthorized
	statusSignInRedirect = -1 // is the sentinel for a redirect to the sign-in page
	acmeCanary           = "acme-canary"
)

// routePermissions holds the expected status of each route, for each actor, on resources of the tenant acme.
var routePermissions = []struct {
	pattern, target, form                                           string
	anonymousStatus, otherTenantStatus, ownerStatus, operatorStatus int
}{
	{"GET /assets/{name}", "/assets/console.css", "", statusOK, statusOK, statusOK, statusOK},
	{"/", "/nowhere", "", statusNotFound, statusNotFound, statusNotFound, statusNotFound},
	{"GET /sign-in", "/sign-in", "", statusOK, statusOK, statusOK, statusOK},
	{"POST /sign-in", "/sign-in", "key=wrong", statusUnauthorized, statusUnauthorized, statusUnauthorized, statusUnauthorized},
	{"GET /sign-in/{token}", "/sign-in/wrong", "", statusOK, statusOK, statusOK, statusOK},
	{"POST /sign-in/{token}", "/sign-in/wrong", "", statusUnauthorized, statusUnauthorized, statusUnauthorized, statusUnauthorized},
	{"GET /oidc/sign-in", "/oidc/sign-in", "", statusNotFound, statusNotFound, statusNotFound, statusNotFound},
	{"GET /oidc/callback", "/oidc/callback", "", statusNotFound, statusNotFound, statusNotFound, statusNotFound},
	{"POST /sign-out", "/sign-out", "", statusSignInRedirect, statusSignInRedirect, statusSignInRedirect, statusSignInRedirect},

	{"GET /{$}", "/", "", statusSignInRedirect, statusOK, statusOK, statusOK},
	{"GET /find", "/find?id=DELIVERY", "", statusSignInRedirect, statusRedirect, statusRedirect, statusRedirect},
	{"GET /destinations", "/destinations", "", statusSignInRedirect, statusOK, statusOK, statusOK},
	{"GET /new-destination", "/new-destination", "", statusSignInRedirect, statusOK, statusOK, statusOK},
	{"POST /new-destination", "/new-destination", "url=RECEIVER&tenant=acme", statusSignInRedirect, statusForbidden, statusOK, statusOK},
	{"GET /destinations/{id}", "/destinations/DESTINATION", "", statusSignInRedirect, statusNotFound, statusOK, statusOK},
	{"GET /destinations/{id}/edit", "/destinations/DESTINATION/edit", "", statusSignInRedirect, statusNotFound, statusOK, statusOK},
	{"POST /destinations/{id}/edit", "/destinations/DESTINATION/edit", "url=RECEIVER", statusSignInRedirect, statusNotFound, statusRedirect, statusRedirect},
	{"POST /destinations/{id}/state", "/destinations/DESTINATION/state", "state=paused", statusSignInRedirect, statusNotFound, statusRedirect, statusRedirect},
	{"POST /destinations/{id}/test", "/destinations/DESTINATION/test", "", statusSignInRedirect, statusNotFound, statusRedirect, statusRedirect},
	{"POST /destinations/{id}/rotate", "/destinations/DESTINATION/rotate", "", statusSignInRedirect, statusNotFound, statusOK, statusOK},
	{"POST /destinations/{id}/delete", "/destinations/DESTINATION/delete", "", statusSignInRedirect, statusNotFound, statusRedirect, statusRedirect},

	{"GET /events", "/events", "", statusSignInRedirect, statusOK, statusOK, statusOK},
	{"GET /events/{id}", "/events/EVENT", "", statusSignInRedirect, statusNotFound, statusOK, statusOK},
	{"GET /conditions", "/conditions", "", statusSignInRedirect, statusOK, statusOK, statusOK},
	{"GET /deliveries", "/deliveries", "", statusSignInRedirect, statusOK, statusOK, statusOK},
	{"GET /deliveries/{id}", "/deliveries/DELIVERY", "", statusSignInRedirect, statusNotFound, statusOK, statusOK},
	{"POST /deliveries/{id}/replay", "/deliveries/DELIVERY/replay", "", statusSignInRedirect, statusNotFound, statusRedirect, statusRedirect},
	{"POST /deliveries/{id}/dismiss", "/deliveries/DELIVERY/dismiss", "", statusSignInRedirect, statusNotFound, statusRedirect, statusRedirect},
	{"GET /dead-letters", "/dead-letters", "", statusSignInRedirect, statusOK, statusOK, statusOK},
	{"GET /new-replay", "/new-replay", "", statusSignInRedirect, statusOK, statusOK, statusOK},
	{"POST /new-replay", "/new-replay", "since=2020-01-01T00:00&destination=DESTINATION", statusSignInRedirect, statusNotFound, statusRedirect, statusRedirect},
	{"GET /replays/{id}", "/replays/REPLAY", "", statusSignInRedirect, statusNotFound, statusOK, statusOK},
	{"POST /replays/{id}/start", "/replays/REPLAY/start", "", statusSignInRedirect, statusNotFound, statusRedirect, statusRedirect},
	{"POST /replays/{id}/cancel", "/replays/REPLAY/cancel", "", statusSignInRedirect, statusNotFound, statusRedirect, statusRedirect},
	{"GET /alert-email", "/alert-email", "", statusSignInRedirect, statusOK, statusOK, statusOK},
	{"POST /alert-email", "/alert-email", "alertEmails=a@example.com", statusSignInRedirect, statusRedirect, statusRedirect, statusRedirect},
	{"POST /alert-email/test", "/alert-email/test", "to=a@example.com", statusSignInRedirect, statusForbidden, statusForbidden, statusOK},
	{"GET /audit-log", "/audit-log", "", statusSignInRedirect, statusOK, statusOK, statusOK},
	{"GET /verify", "/verify?profile=cloudevents", "", statusSignInRedirect, statusNotFound, statusOK, statusOK},
	{"GET /event-types", "/event-types", "", statusSignInRedirect, statusOK, statusOK, statusOK},
	{"GET /attempts", "/attempts", "", statusSignInRedirect, statusOK, statusOK, statusOK},
	{"POST /events/{id}/erase", "/events/EVENT/erase", "", statusSignInRedirect, statusForbidden, statusForbidden, statusRedirect},
	{"GET /new-event-type", "/new-event-type", "", statusSignInRedirect, statusForbidden, statusForbidden, statusOK},
	{"POST /new-event-type", "/new-event-type", "name=order.paid", statusSignInRedirect, statusForbidden, statusForbidden, statusRedirect},
	{"GET /event-types/{id}", "/event-types/order.paid", "", statusSignInRedirect, statusForbidden, statusForbidden, statusOK},
	{"POST /event-types/{id}", "/event-types/order.paid", "description=Paid", statusSignInRedirect, statusForbidden, statusForbidden, statusRedirect},
	{"POST /event-types/{id}/delete", "/event-types/order.paid/delete", "", statusSignInRedirect, statusForbidden, statusForbidden, statusRedirect},
	{"GET /reader-keys", "/reader-keys", "", statusSignInRedirect, statusOK, statusOK, statusOK},
	{"POST /reader-keys", "/reader-keys", "", statusSignInRedirect, statusOK, statusOK, statusOK},
	{"POST /reader-keys/{id}/revoke", "/reader-keys/unknown/revoke", "", statusSignInRedirect, statusNotFound, statusNotFound, statusNotFound},
	{"GET /reference", "/reference", "", statusSignInRedirect, statusOK, statusOK, statusOK},

	{"GET /tenants", "/tenants", "", statusSignInRedirect, statusForbidden, statusForbidden, statusOK},
	{"GET /new-tenant", "/new-tenant", "", statusSignInRedirect, statusForbidden, statusForbidden, statusOK},
	{"POST /new-tenant", "/new-tenant", "name=newcomer", statusSignInRedirect, statusForbidden, statusForbidden, statusRedirect},
	{"GET /tenants/{id}", "/tenants/acme", "", statusSignInRedirect, statusForbidden, statusForbidden, statusOK},
	{"POST /tenants/{id}", "/tenants/acme", "allowedKinds=webhook&confirmKindRemoval=on", statusSignInRedirect, statusForbidden, statusForbidden, statusRedirect},
	{"POST /tenants/{id}/portal-link", "/tenants/acme/portal-link", "", statusSignInRedirect, statusForbidden, statusForbidden, statusOK},
	{"GET /suppressions", "/suppressions", "", statusSignInRedirect, statusForbidden, statusForbidden, statusOK},
	{"POST /suppressions", "/suppressions", "subject=a&tenant=acme", statusSignInRedirect, statusForbidden, statusForbidden, statusRedirect},
	{"POST /suppressions/{id}/reverse", "/suppressions/SUPPRESSION/reverse", "", statusSignInRedirect, statusForbidden, statusForbidden, statusRedirect},
	{"POST /dispatch/resume", "/dispatch/resume", "", statusSignInRedirect, statusForbidden, statusForbidden, statusRedirect},
	{"GET /invalid-messages", "/invalid-messages", "", statusSignInRedirect, statusForbidden, statusForbidden, statusOK},
	{"GET /invalid-messages/{id}", "/invalid-messages/INVALID_MESSAGE", "", statusSignInRedirect, statusForbidden, statusForbidden, statusOK},
	{"POST /invalid-messages/{id}/dismiss", "/invalid-messages/INVALID_MESSAGE/dismiss", "", statusSignInRedirect, statusForbidden, statusForbidden, statusRedirect},
	{"POST /invalid-messages", "/invalid-messages", "source=orders", statusSignInRedirect, statusForbidden, statusForbidden, statusRedirect},
	{"GET /keys", "/keys", "", statusSignInRedirect, statusForbidden, statusForbidden, statusOK},
	{"POST /keys", "/keys", "role=tenant&tenant=acme", statusSignInRedirect, statusForbidden, statusForbidden, statusOK},
	{"POST /keys/{id}/revoke", "/keys/KEY/revoke", "", statusSignInRedirect, statusForbidden, statusForbidden, statusRedirect},
	{"POST /tenants/{id}/delete", "/tenants/acme/delete", "confirm=acme", statusSignInRedirect, statusForbidden, statusForbidden, statusRedirect},
}

func TestRoutePermissions_RegisteredRoutes_AreAllCovered(t *testing.T) {
	var coveredPatterns []string
	for _, row := range routePermissions {
		coveredPatterns = append(coveredPatterns, row.pattern)
	}
	for _, pattern := range console.ListRoutePatterns() {
		if !slices.Contains(coveredPatterns, pattern) {
			t.Errorf("%s is missing from routePermissions", pattern)
		}
	}
}

// createAcmeResources creates one resource of each type, and returns a replacer from placeholders to their IDs.
func createAcmeResources(t *testing.T, s *servertest.Server) (_ *strings.Replacer, destinationID string) {
	acme, ctx := s.Client.For("acme"), t.Context()
	testutil.RequireValue(s.Client.SetTenant(ctx, "acme", tidings.TenantChange{Profile: new("cloudevents")}))(t)
	delivery, receiver := createDeadLetter(t, acme, tidings.Event{Type: acmeCanary})
	testutil.RequireValue(acme.Report(ctx, "alert", acmeCanary, tidings.Report{Data: []byte(`{"rule":"r","summary":"` + acmeCanary + `","url":"u"}`)}))(t)
	replay := testutil.RequireValue(acme.StartReplay(ctx, tidings.ReplayRange{Since: time.Unix(1, 0), Destination: delivery.DestinationID, DryRun: true}))(t)
	suppression := testutil.RequireValue(acme.Suppress(ctx, tidings.NewSuppression{Subject: "someone"}))(t)
	key := testutil.RequireValue(acme.CreateKey(ctx, tidings.NewKey{Role: tidings.RoleReader}))(t)
	return strings.NewReplacer("DESTINATION", delivery.DestinationID, "DELIVERY", delivery.ID, "EVENT", delivery.EventID, "REPLAY", replay.ID,
		"INVALID_MESSAGE", s.StoreInvalidMessage("acme", acmeCanary), "SUPPRESSION", suppression.ID, "KEY", key.ID, "RECEIVER", receiver.URL), delivery.DestinationID
}

func TestRoutes_EveryRoleAndTenant_EnforcePermissions(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		placeholders, destinationID := createAcmeResources(t, s)
		for _, row := range routePermissions {
			method, _, hasMethod := strings.Cut(row.pattern, " ")
			if !hasMethod {
				method = http.MethodGet
			}
			assertStatus := func(actor string, client *testClient, tenant string, expected int) pageResponse {
				line := method + " " + placeholders.Replace(row.target)
				if tenant != "" {
					separator := "?"
					if strings.Contains(line, "?") {
						separator = "&"
					}
					line += separator + "tenant=" + tenant
				}
				response := client.sendRequest(line, placeholders.Replace(row.form))
				if strings.HasPrefix(response.Header.Get("Location"), "/sign-in") {
					response.Status = statusSignInRedirect
				}
				if response.Status != expected {
					t.Errorf("%s by %s: status=%d, expected %d: %s", line, actor, response.Status, expected, response.extractText())
				}
				if method == http.MethodPost && expected == statusRedirect && strings.Contains(row.target, "/de") {
					placeholders, destinationID = createAcmeResources(t, s) // the request may have deleted the destination or changed the delivery
				}
				return response
			}
			s.AdvanceClock(time.Minute) // starts a new window of the sign-in rate limiter
			assertStatus("an anonymous client", newAnonymousClient(t, s), "acme", row.anonymousStatus).assertNotContains(acmeCanary)
			assertStatus("another tenant", newCustomerClient(t, s, "other"), "", row.otherTenantStatus).assertNotContains(acmeCanary, "/destinations/"+destinationID+"?")
			if row.anonymousStatus == statusSignInRedirect && row.otherTenantStatus != statusSignInRedirect {
				assertStatus("another tenant with tenant=acme", newCustomerClient(t, s, "other"), "acme", statusForbidden).assertNotContains(acmeCanary)
			}
			assertStatus("acme", newCustomerClient(t, s, "acme"), "", row.ownerStatus)
			assertStatus("the operator", newOperatorClient(t, s), "acme", row.operatorStatus)
		}
	})
}

func TestRoutes_CrossOriginPost_IsForbidden(t *testing.T) {
	s := servertest.StartServer(t)
	client := newOperatorClient(t, s)
	for _, row := range routePermissions {
		if strings.HasPrefix(row.pattern, "POST") {
			for _, header := range []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Origin: https://elsewhere.example"} {
				client.sendRequest("POST "+row.target, row.form, header).requireStatus(statusForbidden).assertContains("another site")
			}
		}
	}
}
