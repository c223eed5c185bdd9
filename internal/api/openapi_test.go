package api_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api"
	"github.com/tidings/tidings/internal/platform/export"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

type operation struct {
	OperationID, Summary string
	Parameters           []parameter
	RequestBody          *struct{ Required bool }
	Responses            map[string]struct{ Content map[string]json.RawMessage }
}

type parameter struct {
	Name, In string
	Required bool
}

// loadOperations returns the document's operations, by method and path.
func loadOperations(t *testing.T) map[string]operation {
	var document struct {
		Paths map[string]map[string]operation
	}
	testutil.RequireNoError(t, json.Unmarshal(api.GetOpenAPIDocument(), &document))
	operations := map[string]operation{}
	for path, methods := range document.Paths {
		for method, op := range methods {
			operations[strings.ToUpper(method)+" "+path] = op
		}
	}
	return operations
}

// A schemaValidator checks JSON against the schemas in the document.
type schemaValidator struct {
	t        *testing.T
	compiler *jsonschema.Compiler
}

func newSchemaValidator(t *testing.T, document []byte) schemaValidator {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	testutil.RequireNoError(t, compiler.AddResource("mem:///openapi.json", testutil.RequireValue(jsonschema.UnmarshalJSON(bytes.NewReader(document)))(t)))
	return schemaValidator{t, compiler}
}

// compileSchema compiles the schema at pointerTokens in route's operation, which validates it against JSON Schema 2020-12.
func (v schemaValidator) compileSchema(route string, pointerTokens ...string) *jsonschema.Schema {
	method, path, _ := strings.Cut(route, " ")
	pointer := "mem:///openapi.json#"
	for _, token := range slices.Concat([]string{"paths", path, strings.ToLower(method)}, pointerTokens, []string{"schema"}) {
		pointer += "/" + url.PathEscape(strings.ReplaceAll(token, "/", "~1"))
	}
	return testutil.RequireValue(v.compiler.Compile(pointer))(v.t)
}

func (v schemaValidator) validateJSON(text, route string, pointerTokens ...string) error {
	return v.compileSchema(route, pointerTokens...).Validate(testutil.RequireValue(jsonschema.UnmarshalJSON(strings.NewReader(text)))(v.t))
}

func (v schemaValidator) validateRequestBody(route, body string) error {
	return v.validateJSON(body, route, "requestBody", "content", "application/json")
}

func TestOpenAPIDocument_EveryOperation_IsWellFormed(t *testing.T) {
	v, seenOperationIDs := newSchemaValidator(t, api.GetOpenAPIDocument()), map[string]bool{}
	for route, op := range loadOperations(t) {
		if seenOperationIDs[op.OperationID] || op.OperationID == "" || op.Summary == "" {
			t.Errorf("%s has no summary or no unique operationId", route)
		}
		seenOperationIDs[op.OperationID] = true
		var pathParameters []string
		for i, p := range op.Parameters {
			v.compileSchema(route, "parameters", strconv.Itoa(i))
			if slices.Index(op.Parameters, p) != i {
				t.Errorf("%s has the duplicate parameter %s", route, p.Name)
			}
			if p.In == "path" && p.Required {
				pathParameters = append(pathParameters, "{"+p.Name+"}")
			}
		}
		if expected := regexp.MustCompile(`\{\w+\}`).FindAllString(route, -1); !slices.Equal(pathParameters, expected) {
			t.Errorf("%s: path parameters=%v, expected %v", route, pathParameters, expected)
		}
		if strings.HasPrefix(route, "POST") != slices.Contains(op.Parameters, parameter{Name: "Idempotency-Key", In: "header"}) {
			t.Errorf("%s: expected an Idempotency-Key parameter if and only if the method is POST", route)
		}
	}
}

func TestOpenAPIDocument_ExampleRequestsAndResponses_MatchSchemas(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t, st.WithCatalog(t, "eventTypes:\n  order.paid:\n    description: Paid.\n    example: {total: 1}\n"))
	v, documented, fixture := newSchemaValidator(t, []byte(s.SendRequest("GET /openapi.json", "").Body)), loadOperations(t), newTenantFixture(t, s, "acme")
	assertDocumentedResponse := func(example exampleRequest, response st.Response) {
		status := strconv.Itoa(response.Status)
		if response.Status >= http.StatusBadRequest {
			status = "default"
		}
		if contentType := response.Header.Get("Content-Type"); contentType == export.JSONLinesMediaType {
			v.compileSchema(example.route, "responses", status, "content", contentType)
		} else if documentedResponse, ok := documented[example.route].Responses[status]; !ok || (response.Body == "") != (documentedResponse.Content == nil) {
			t.Errorf("%s: %d %s is not in the document", example.route, response.Status, response.Body)
		} else if response.Body != "" {
			if err := v.validateJSON(response.Body, example.route, "responses", status, "content", response.Header.Get("Content-Type")); err != nil {
				t.Errorf("%s: response %s does not match its schema: %v", example.route, response.Body, err)
			}
		}
	}
	for _, example := range exampleRequests {
		if body := documented[example.route].RequestBody; (body == nil) != (example.body == "") {
			t.Errorf("%s: the document and the example disagree on whether it has a body", example.route)
		} else if body != nil {
			if err := v.validateRequestBody(example.route, fixture.expandPlaceholders(example.body)); err != nil {
				t.Errorf("%s: the request body does not match its schema: %v", example.route, err)
			}
		}
		assertDocumentedResponse(example, s.SendRequest(addTenantParameter(example.buildRequestLine(fixture), "empty"), fixture.expandPlaceholders(example.body)))
		assertDocumentedResponse(example, s.SendRequest(addTenantParameter(example.buildRequestLine(fixture), "acme")+"&unknown=1", fixture.expandPlaceholders(example.body)))
		assertDocumentedResponse(example, s.SendRequest(addTenantParameter(example.buildRequestLine(fixture), "acme"), fixture.expandPlaceholders(example.body)))
	}
}

func TestOpenAPIDocument_BodyRejectedByServer_FailsSchema(t *testing.T) {
	t.Parallel()
	s, v := st.StartServer(t), newSchemaValidator(t, api.GetOpenAPIDocument())
	for route, bodies := range map[string][]string{
		"POST /v1/events":       {`{"type":"a"}`, `{"data":{}}`, `{"type":"a","data":1}`, `{"type":"a","data":{},"x":1}`, `{"type":"a","data":{},"occurredAt":"now"}`},
		"POST /v1/destinations": {`{}`, `{"url":1}`, `{"url":"http://127.0.0.1","kind":"fax"}`},
		"POST /v1/keys":         {`{}`, `{"role":"owner"}`},
		"POST /v1/replays":      {`{}`},
	} {
		for _, body := range bodies {
			if response := s.SendRequest(addTenantParameter(route, "acme"), body); response.Status != http.StatusUnprocessableEntity || v.validateRequestBody(route, body) == nil {
				t.Errorf("%s %s: status=%d schemaErr=%v, expected status 422 and a schema error", route, body, response.Status, v.validateRequestBody(route, body))
			}
		}
	}
}

func TestRoutes_QueryParameters_AcceptOnlyDocumentedNames(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	fixture, documented := newTenantFixture(t, s, "acme"), loadOperations(t)
	for _, example := range exampleRequests {
		line := addTenantParameter(example.buildRequestLine(fixture), "acme")
		assertProblem(t, line, s.SendRequest(line+"&colour=red", fixture.expandPlaceholders(example.body)), http.StatusUnprocessableEntity, tidings.CodeUnknownField, "colour")
		for _, p := range documented[example.route].Parameters {
			if p.In == "query" && p.Name != "tenant" {
				if response := s.SendRequest(line+"&"+p.Name+"=", ""); response.Status != http.StatusOK {
					t.Errorf("%s with an empty %s: response=%s, expected status 200", line, p.Name, response.Body)
				}
			}
		}
	}
}
