package sviximport_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json/jsontext"
	"flag"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/cli/sviximport"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

type counts = sviximport.Counts

const (
	eventTypeMembers = `"description":"Paid","deprecated":true,"featureFlag":"beta","schemas":{` +
		`"1":{"type":"object","required":["total"],"examples":[{"total":1}]},"2":{"title":"<b>"}}`
	applicationMembers = `"name":"Acme","uid":"acme","throttleRate":50,"rateLimit":50,"metadata":{"plan":"pro"}`
	endpointMembers    = `,"uid":"shop","description":"Shop","version":1,"disabled":false,"throttleRate":20,"rateLimit":20,"metadata":{"team":"a"},` +
		`"eventTypes":["order.paid"],"filterTypes":["order.paid"],"channels":["eu","us"]`
)

var generatedFieldPattern = regexp.MustCompile(`"(id|createdAt|updatedAt)":"[^"]*"`)

// normalizeResponse removes generated values, and the suffix that distinguishes a resource from its imported equivalent.
func normalizeResponse(t *testing.T, body string) string {
	value := jsontext.Value(strings.ReplaceAll(generatedFieldPattern.ReplaceAllString(body, `"$1":""`), "-created", ""))
	testutil.RequireNoError(t, value.Canonicalize())
	return string(value)
}

func TestRunImport_EveryField_MatchesCreatedResourcesAndSignsDeliveries(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		f := newFixture(t, s)
		f.source.setEventType("order.paid", eventTypeMembers)
		f.source.setEventType("order.removed", `"description":"","archived":true,"schemas":null`)
		app := f.source.setApplication(1, applicationMembers)
		path := f.setEndpoint(app, 1, endpointMembers)
		f.source.setObject(path+"/headers", `{"headers":{"X-Team":"a"},"sensitive":[]}`)

		f.importer.IsDryRun = true
		expected := fmt.Sprint(counts{Created: 2}, counts{Created: 1}, counts{Created: 1})
		report := f.runImport()
		testutil.AssertEqual(t, "dry run", fmt.Sprint(report.EventTypes, report.Applications, report.Endpoints), expected)
		testutil.AssertEqual(t, "audit entries after the dry run", len(testutil.CollectAll(t, s.Client.AuditLog(t.Context(), tidings.AuditQuery{}))), 0)

		f.importer.IsDryRun = false
		report = f.runImport()
		assertFindings(t, report)
		testutil.AssertEqual(t, "first run", fmt.Sprint(report.EventTypes, report.Applications, report.Endpoints), expected)
		report = f.runImport()
		assertFindings(t, report)
		testutil.AssertEqual(t, "second run", fmt.Sprint(report.EventTypes, report.Applications, report.Endpoints),
			fmt.Sprint(counts{Unchanged: 2}, counts{Unchanged: 1}, counts{Unchanged: 1}))

		f.callSvixAPI("POST", "/event-type", `{"name":"order.paid-created",`+eventTypeMembers+`}`)
		f.callSvixAPI("POST", "/app", "{"+strings.Replace(applicationMembers, `"acme"`, `"acme-created"`, 1)+"}")
		f.callSvixAPI("POST", "/app/acme-created/endpoint",
			fmt.Sprintf(`{"url":"%s/1","secret":%q,"headers":{"X-Team":"a"}%s}`, f.receiver.URL, shortSecret, endpointMembers))
		for _, format := range []string{"/event-type/order.paid%s", "/app/acme%s", "/app/acme%s/endpoint/shop",
			"/app/acme%s/endpoint/shop/secret", "/app/acme%s/endpoint/shop/headers"} {
			testutil.AssertEqual(t, format, normalizeResponse(t, f.callSvixAPI("GET", fmt.Sprintf(format, ""), "")),
				normalizeResponse(t, f.callSvixAPI("GET", fmt.Sprintf(format, "-created"), "")))
		}
		f.callSvixAPI("GET", path, "") // the ids are Svix's

		// The payload violates the schema, which Svix does not enforce.
		f.callSvixAPI("POST", "/app/acme/msg", `{"eventType":"order.paid","channels":["eu"],"payload":{"id":1}}`)
		request := f.receiver.WaitForRequest()
		testutil.AssertEqual(t, "X-Team", request.Header.Get("X-Team"), "a")
		request.Header = http.Header{"Webhook-Id": request.Header["Svix-Id"], "Webhook-Timestamp": request.Header["Svix-Timestamp"],
			"Webhook-Signature": request.Header["Svix-Signature"]}
		testutil.AssertEqual(t, "signed with the imported secret", request.IsSignedWith(shortSecret), true)
	})
}

func TestRunImport_ChangesOnBothSides_KeepsThoseOfTidingsUnlessOverwrite(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		f := newFixture(t, s)
		f.source.setEventType("a", `"description":"A"`)
		f.source.setEventType("b", `"description":"B"`)
		app, deletedApp := f.source.setApplication(1, `"name":"One"`), f.source.setApplication(2, `"name":"Two"`)
		path := f.setEndpoint(app, 1, "")
		f.setEndpoint(app, 2, "")
		f.setEndpoint(app, 3, "")
		f.setEndpoint(deletedApp, 4, "")
		assertFindings(t, f.runImport())

		const rotatedSecret = "whsec_GBkaGxwdHh8gISIjJCUmJygpKissLS4v"
		f.setEndpoint(app, 1, `,"disabled":true`)
		f.source.setObject(path+"/secret", `{"key":"`+rotatedSecret+`"}`)
		f.changeDestination(app, 2, tidings.DestinationChange{SigningSecret: new(rotatedSecret), Headers: &map[string]string{"X-New": "1"}})
		f.callSvixAPI("DELETE", "/app/"+app+"/endpoint/"+formatID("ep_", 3), "")
		f.callSvixAPI("PATCH", "/app/"+app, `{"name":"Renamed"}`)
		f.callSvixAPI("DELETE", "/app/"+deletedApp, "")
		f.callSvixAPI("DELETE", "/event-type/a", "")
		f.callSvixAPI("DELETE", "/event-type/b?expunge=true", "")

		report := f.runImport()
		const modified = " conflict was updated in Tidings after its creation, and differs in "
		assertFindings(t, report, "app_1"+modified+"name:", "app_1/ep_2"+modified+"headers, secret:", "app_1/ep_3 conflict was deleted",
			"app_2 conflict was deleted", "app_2/ep_4 skipped its application", "event-type/a"+modified+"archived:", "event-type/b conflict was deleted")
		testutil.AssertEqual(t, "endpoints", report.Endpoints, counts{Updated: 1, Conflicts: 2, Skipped: 1})
		testutil.AssertEqual(t, "state from Svix", f.getDestination(app, 1).State, tidings.Disabled)
		testutil.AssertEqual(t, "has the secret from Svix", strings.Contains(f.callSvixAPI("GET", path+"/secret", ""), rotatedSecret), true)
		testutil.AssertEqual(t, "header count from Tidings", len(f.getDestination(app, 2).Headers), 1)

		f.importer.Overwrite = true
		assertFindings(t, f.runImport())
		f.importer.Overwrite = false
		report = f.runImport()
		assertFindings(t, report)
		testutil.AssertEqual(t, "endpoints after --overwrite", report.Endpoints, counts{Unchanged: 4})
	})
}

func TestRunImport_DisabledEndpoint_RaisesNoAlert(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		f := newFixture(t, s)
		app := f.source.setApplication(1, `"name":"One"`)
		f.setEndpoint(app, 1, `,"disabled":true`)
		assertFindings(t, f.runImport())
		client := s.Client.For(app)
		testutil.RequireValue(client.CreateDestination(t.Context(), tidings.NewDestination{ID: "native", URL: &f.receiver.URL, State: new(tidings.Disabled)}))(t)
		servertest.PublishEvent(t, client, tidings.Event{})
		servertest.WaitForEmptyQueue(t, client)

		testutil.RequireValue(s.Maintenance.ReconcileAlerts(t.Context()))(t)
		alerts := testutil.CollectAll(t, client.ConditionRecords(t.Context(), tidings.ConditionQuery{}))
		if len(alerts) == 0 {
			t.Error("no alert is open, expected one for the native destination")
		}
		for _, alert := range alerts {
			testutil.AssertEqual(t, "destination of "+alert.Kind, alert.Key, "native")
		}
	})
}

func TestRunImport_SettingsThatCannotBeCopied_AreReportedUntilResolved(t *testing.T) {
	f := newFixture(t, servertest.StartServer(t, func(c *server.Config) { c.Limits.MaxDestinations = 2 }))
	f.source.setEventType("a", `"description":"A","schemas":{"1":{"type":7}},"descriptionTranslations":{"fr":"A"}`)
	f.source.setEventType("tidings.reserved", `"description":""`)
	app := f.source.setApplication(1, `"name":"One"`)
	path := f.setEndpoint(app, 1, `,"version":2`)
	f.source.setObject(path+"/headers", `{"headers":{"X-Empty":"","X-Team":"a"},"sensitive":["Authorization"]}`)
	path = f.setEndpoint(app, 2, "")
	f.source.setObject(path+"/transformation", `{"enabled":true,"code":"function handler(w) { return w }"}`)
	f.source.setObject(path+"/oauth", `{"enabled":true}`)
	f.source.setObject(path+"/mtls", `{"enabled":false}`)
	f.setEndpoint(app, 3, `,"channelsQuery":"eu"`)
	f.source.setEndpoint(app, 4, `"url":"http://[::1]:1/"`) // outside the allowed network, and never dialed
	f.source.setObject(f.setEndpoint(app, 5, "")+"/secret", `{"key":"whpk_AAAA"}`)
	f.setEndpoint(app, 6, "")
	f.source.setListItem("/operational-webhook/endpoint", "id", formatID("ep_", 7), `"url":"https://example.com"`)
	f.source.setFaultInjector(func(w http.ResponseWriter, r *http.Request) bool {
		path := strings.TrimPrefix(r.URL.Path, "/api/v1")
		isHostedPath := regexp.MustCompile(`/(transformation|oauth|mtls)$`).MatchString(path)
		isMissing := isHostedPath && f.source.objects[path] == "" || strings.HasSuffix(path, "6/secret")
		if isMissing {
			w.WriteHeader(http.StatusNotFound)
		}
		return isMissing
	})

	report := f.runImport()
	assertFindings(t, report, "app_1 note maxDestinations was raised to 6",
		"app_1/ep_1 incomplete omitted headers.X-Empty", "app_1/ep_1 incomplete Svix does not return the value of its header Authorization", "app_1/ep_1 note",
		"app_1/ep_2 incomplete its transformation is unsupported; it is paused", "app_1/ep_2 incomplete Svix does not return its OAuth",
		"app_1/ep_3 incomplete its channelsQuery", "app_1/ep_4 skipped url:", "app_1/ep_5 skipped it signs with Ed25519", "app_1/ep_6 skipped GET",
		"event-type/a incomplete omitted schema", "event-type/a incomplete descriptionTranslations", "event-type/tidings.reserved skipped name:",
		"operational-webhook/ep_7 skipped")
	testutil.AssertEqual(t, "actionable findings", report.CountActionableFindings(), 12)
	testutil.AssertEqual(t, "states", fmt.Sprint(f.getDestination(app, 1).State, " ", f.getDestination(app, 2).State, " ", f.getDestination(app, 3).State),
		"active paused paused")
	testutil.AssertEqual(t, "endpoints of a second run", f.runImport().Endpoints, counts{Unchanged: 3, Skipped: 3})

	f.callSvixAPI("PATCH", "/app/"+app+"/endpoint/"+formatID("ep_", 1)+"/headers", `{"headers":{"authorization":"Bearer a"}}`)
	f.changeDestination(app, 3, tidings.DestinationChange{State: new(tidings.Active)})
	f.importer.Overwrite = true
	testutil.AssertEqual(t, "reports the header that was set", strings.Contains(fmt.Sprint(f.runImport().Findings), "Authorization"), false)
	testutil.AssertEqual(t, "header count", len(f.getDestination(app, 1).Headers), 2)
	testutil.AssertEqual(t, "state after resuming", f.getDestination(app, 3).State, tidings.Active)
}

func TestRunImport_Ed25519Keys_SignOnceThePrivateKeyIsKnown(t *testing.T) {
	f := newFixture(t, servertest.StartServer(t, servertest.WithCatalog(t, `
profiles:
  svix-ed25519:
    extends: svix
    signature: {algorithm: ed25519, prefix: "v1a,"}
    secret: {prefix: whsk_, publicPrefix: whpk_}
`)))
	privateKey := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	publicKey := privateKey.Public().(ed25519.PublicKey)
	secret := "whsk_" + base64.StdEncoding.EncodeToString(privateKey)
	app := f.source.setApplication(1, `"name":"One"`)
	f.source.setObject(f.setEndpoint(app, 1, "")+"/secret", `{"key":"`+secret+`"}`)
	f.source.setObject(f.setEndpoint(app, 2, "")+"/secret", `{"key":"whpk_`+base64.StdEncoding.EncodeToString(publicKey)+`"}`)
	assertFindings(t, f.runImport(), "app_1/ep_2 incomplete Svix returns only the public key")
	testutil.AssertEqual(t, "state without the private key", f.getDestination(app, 2).State, tidings.Paused)

	f.callSvixAPI("POST", "/app/"+app+"/msg", `{"eventType":"a","payload":{"id":1}}`)
	f.changeDestination(app, 2, tidings.DestinationChange{SigningSecret: &secret, State: new(tidings.Active)})
	for range 2 {
		request := f.receiver.WaitForRequest()
		signature := testutil.RequireValue(base64.StdEncoding.DecodeString(strings.TrimPrefix(request.Header.Get("Svix-Signature"), "v1a,")))(t)
		signed := fmt.Appendf(nil, "%s.%s.%s", request.Header.Get("Svix-Id"), request.Header.Get("Svix-Timestamp"), request.Body)
		testutil.AssertEqual(t, "valid signature at "+request.Target, ed25519.Verify(publicKey, signed, signature), true)
	}
	report := f.runImport()
	assertFindings(t, report)
	testutil.AssertEqual(t, "endpoints", report.Endpoints, counts{Unchanged: 2})
}

var applicationCountFlag = flag.Int("applications", 600, "number of applications in TestRunImport_ManyApplications_ImportsAll, a multiple of 100")

func TestRunImport_ManyApplications_ImportsAll(t *testing.T) {
	const applicationsPerEndpoint = 100
	applicationCount := *applicationCountFlag
	f := newFixture(t, servertest.StartServer(t))
	for i := range applicationCount {
		if app := f.source.setApplication(i, fmt.Sprintf(`"name":"Customer","uid":"customer-%d"`, i)); i%applicationsPerEndpoint == 0 {
			f.setEndpoint(app, i, "")
		}
	}
	var lastProgress [2]int
	f.importer.OnProgress = func(completedCount, totalCount int) { lastProgress = [2]int{completedCount, totalCount} }
	report := f.runImport()
	assertFindings(t, report)
	testutil.AssertEqual(t, "last progress", lastProgress, [2]int{applicationCount, applicationCount})
	tenants := testutil.CollectAll(t, f.server.Client.Tenants(t.Context(), tidings.TenantQuery{Prefix: "app_", Limit: 1000}))
	testutil.AssertEqual(t, "tenant count", len(tenants), applicationCount)
	testutil.AssertEqual(t, "last alias", tenants[len(tenants)-1].Alias, fmt.Sprint("customer-", applicationCount-1))
	destinations := testutil.CollectAll(t, f.server.Client.Destinations(t.Context(), tidings.Paging{}))
	testutil.AssertEqual(t, "destination count", len(destinations), applicationCount/applicationsPerEndpoint)
}

func TestRunImport_CredentialsInURL_AreSentAsBasicAuthentication(t *testing.T) {
	f := newFixture(t, servertest.StartServer(t))
	app := f.source.setApplication(1, `"name":"One"`)
	f.source.setEndpoint(app, 1, fmt.Sprintf(`"url":%q`, strings.Replace(f.receiver.URL, "://", "://user:password@", 1)))
	assertFindings(t, f.runImport())
	assertFindings(t, f.runImport(), "app_1/ep_1 note the password in its URL was not compared")
	f.callSvixAPI("POST", "/app/"+app+"/msg", `{"eventType":"a","payload":{}}`)
	testutil.AssertEqual(t, "Authorization", f.receiver.WaitForRequest().Header.Get("Authorization"), "Basic dXNlcjpwYXNzd29yZA==")
}
