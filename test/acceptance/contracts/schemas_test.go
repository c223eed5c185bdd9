package contracts

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/docgen"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/docgentest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// publishedSchemas holds one profile's schemas from the OpenAPI document and from the generated page.
type publishedSchemas struct {
	t        *testing.T
	compiler *jsonschema.Compiler
}

const (
	openAPISchemas = "mem:///openapi.json#/components/schemas/"
	pageSchema     = "mem:///page.json"
)

func loadPublishedSchemas(t *testing.T, s *st.Server, profileName string) publishedSchemas {
	p, _ := s.Service.GetCatalog().GetProfile(profileName)
	page := docgen.RenderPage(p, s.Service.GetCatalog().ListEventTypes())
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	testutil.RequireNoError(t, compiler.AddResource(pageSchema, decodeInstance(t, docgentest.ExtractCodeBlocks(page)["Body schema"][0])))
	testutil.RequireNoError(t, compiler.AddResource("mem:///openapi.json", decodeInstance(t, s.SendRequest("GET /openapi.json?profile="+profileName, "").Body)))
	return publishedSchemas{t, compiler}
}

func decodeInstance(t *testing.T, text string) any {
	return testutil.RequireValue(jsonschema.UnmarshalJSON(strings.NewReader(text)))(t)
}

func (p publishedSchemas) assertValidity(location, instance string, isValidExpected bool) {
	p.t.Helper()
	if err := testutil.RequireValue(p.compiler.Compile(location))(p.t).Validate(decodeInstance(p.t, instance)); (err == nil) != isValidExpected {
		p.t.Errorf("validate %s against %s: err=%v, expected valid=%t", instance, location, err, isValidExpected)
	}
}

func (p publishedSchemas) assertBodyValidity(body []byte, isValidExpected bool) {
	p.t.Helper()
	p.assertValidity(openAPISchemas+"WebhookBody", string(body), isValidExpected)
	p.assertValidity(pageSchema, string(body), isValidExpected)
}

func withExampleCatalog(name string) st.Option {
	return func(c *server.Config) { c.Catalog = "../../../examples/catalog/" + name + ".yaml" }
}

func TestPublishedSchemas_EveryProfile_AcceptRealDeliveriesAndReads(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t, withExampleCatalog("mosaicdeck"))
	eventType, _ := s.Service.GetCatalog().GetEventType("alert.firing")
	for _, p := range s.Service.GetCatalog().ListProfiles() {
		t.Run(p.Name, func(t *testing.T) {
			c, schemas := newCustomer(t, s, p.Name), loadPublishedSchemas(t, s, p.Name)
			schemas.assertValidity(openAPISchemas+"CreatedDestination", string(testutil.RequireValue(json.Marshal(c.Destination))(t)), true)
			for _, event := range []tidings.Event{{}, {Type: eventType.Name, Data: eventType.Example, Novelty: map[string]string{"host": "a"}}} {
				id := c.publishEvent(event)
				schemas.assertBodyValidity(c.receiver.WaitForRequest().Body, true)
				schemas.assertValidity(openAPISchemas+"EventResponse", s.SendRequest("GET /v1/events/"+id+"?tenant="+p.Name, "").Body, true)
			}
			for _, test := range []tidings.Test{{}, {EventType: eventType.Name}} {
				testutil.RequireValue(c.TestDestination(t.Context(), c.ID, test))(t)
				schemas.assertBodyValidity(c.receiver.WaitForRequest().Body, true)
			}
			schemas.assertValidity(openAPISchemas+"PagePublicEvent", s.SendRequest("GET /v1/feed?tenant="+p.Name, "").Body, true)
			schemas.assertValidity(openAPISchemas+"EventResponse", `{"data":{}}`, false)
			schemas.assertBodyValidity([]byte(`{}`), p.HasDataBody())
		})
	}
}

func TestExampleCatalogs_DirectPublish_EnforceContractValues(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ eventType, eventSchema, validValue, invalidValue, field string }{
		"mosaic":     {"youtube.description_match.observed", "PublicEvent", `"youtube"`, `"vimeo"`, "data.source"},
		"foreshock":  {"exposure.revoked", "PublicEvent", `"REVOKED"`, `"CLEARED"`, "data.stage"},
		"mosaicdeck": {"alert.firing", "Event_AlertFiring", `"site_down"`, `"disk_full"`, "data.rule"},
	} {
		t.Run(name, func(t *testing.T) {
			s := st.StartServer(t, withExampleCatalog(name))
			c, schemas := newCustomer(t, s, name), loadPublishedSchemas(t, s, name)
			for _, eventType := range s.Service.GetCatalog().ListEventTypes() {
				id := c.publishEvent(tidings.Event{Type: eventType.Name, Data: eventType.Example})
				schemas.assertBodyValidity(c.receiver.WaitForRequest().Body, true)
				if eventType.Name != test.eventType {
					continue
				}
				var response struct {
					Data jsontext.Value `json:"data"`
				}
				testutil.RequireNoError(t, json.Unmarshal([]byte(s.SendRequest("GET /v1/events/"+id+"?tenant="+name, "").Body), &response))
				replacer := strings.NewReplacer(test.validValue, test.invalidValue)
				schemas.assertValidity(openAPISchemas+test.eventSchema, string(response.Data), true)
				schemas.assertValidity(openAPISchemas+test.eventSchema, replacer.Replace(string(response.Data)), false)
				rejection := s.SendRequest("POST /v1/events?tenant="+name, `{"type":"`+eventType.Name+`","data":`+replacer.Replace(string(eventType.Example))+`}`)
				if rejection.Status != http.StatusUnprocessableEntity || !strings.Contains(rejection.Body, `"field":"`+test.field+`"`) {
					t.Errorf("publish %s: response=%d %s, expected 422 for %s", test.invalidValue, rejection.Status, rejection.Body, test.field)
				}
			}
			if _, ok := s.Service.GetCatalog().GetEventType(test.eventType); !ok {
				t.Errorf("the catalog has no event type %s", test.eventType)
			}
		})
	}
}

func TestExampleCatalogs_ConditionEvents_MatchPublishedSchemas(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ profile, kind, data, closeSchema string }{
		{"foreshock", "exposure", `{"customer_address_ref":"a","evidence_ref":"e","stage":"PENDING"}`, "Event_ExposureRevoked"},
		{"foreshock", "coverage", `{"status":"lagging"}`, "Event_CoverageHealthChanged"},
		{"mosaicdeck", "alert", `{"rule":"error_spike","summary":"Errors","url":"https://example.com/"}`, "Event_AlertResolved"},
	} {
		s := st.StartServer(t, withExampleCatalog(test.profile))
		c, schemas := newCustomer(t, s, test.profile), loadPublishedSchemas(t, s, test.profile)
		testutil.RequireValue(c.Report(t.Context(), test.kind, "key", tidings.Report{Data: []byte(test.data)}))(t)
		schemas.assertBodyValidity(c.receiver.WaitForRequest().Body, true)
		testutil.AssertEqual(t, "close status", s.SendRequest("POST /v1/conditions/"+test.kind+"/key/close?tenant="+test.profile, "{}").Status, http.StatusOK)
		schemas.assertValidity(openAPISchemas+test.closeSchema, string(c.receiver.WaitForRequest().Body), true)
	}
}
