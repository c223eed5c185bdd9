package api

import (
	"encoding/json"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/httpapi"
	"github.com/tidings/tidings/internal/contract/eventschema"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/platform/export"
)

const apiDescription = `Publish events, manage destinations, and inspect and replay deliveries.

A key that is bound to a tenant implies that tenant; other keys select one with ?tenant=NAME. A single resource is returned as {"data": …}.
A list also has nextCursor and hasMore: request the next page while hasMore is true, even after a short or empty page.
Errors are RFC 9457 problems with a stable code.`

var pathParameterPattern = regexp.MustCompile(`\{(\w+)\}`)

const schemaRefPrefix = "#/components/schemas/"

// The names of the schemas of the responses that contain public events.
const (
	eventResponseName = "EventResponse"
	eventPageName     = "PagePublicEvent"
	conditionPageName = "ConditionPagePublicEvent"
)

// GetOpenAPIDocument returns the OpenAPI 3.1 document of the API, without the parts that depend on a profile.
var GetOpenAPIDocument = sync.OnceValue(func() []byte { return buildOpenAPIDocument(nil, nil) })

// buildOpenAPIDocument describes the API and, unless p is nil, the events of p with the schemas in types.
func buildOpenAPIDocument(p *profile.Profile, types []tidings.EventType) []byte {
	schemas := huma.NewMapRegistry(schemaRefPrefix, getSchemaName)
	document := &huma.OpenAPI{
		OpenAPI:  "3.1.0",
		Info:     &huma.Info{Title: "Tidings", Version: "1", Description: apiDescription, License: &huma.License{Name: "Apache-2.0", Identifier: "Apache-2.0"}},
		Servers:  []*huma.Server{{URL: "."}},
		Security: []map[string][]string{{"key": {}}},
		Components: &huma.Components{Schemas: schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{"key": {Type: "http", Scheme: "bearer"}}},
	}
	for _, route := range listRoutes(nil) {
		document.AddOperation(buildOperation(route, schemas))
	}
	addFieldEnums(schemas)
	refineSchemas(schemas.Map())
	refinePublicEventSchemas(schemas.Map())
	if p != nil {
		addProfile(document, p, types)
	}
	if p != nil && p.FeedAlias != "" {
		aliasRoute := newFeedRoute(nil, p.FeedAlias)
		aliasRoute.OperationID = "readFeedAlias"
		operation := buildOperation(aliasRoute, schemas)
		operation.Tags = []string{"feed"}
		document.AddOperation(operation)
	}
	encoded, err := json.Marshal(document)
	if err != nil {
		panic(err) // the document depends only on static types and a validated catalog
	}
	return encoded
}

// getSchemaName overrides the names that would derive from json.RawMessage, of which tidings.PublicEvent is an alias.
func getSchemaName(t reflect.Type, hint string) string {
	switch t {
	case reflect.TypeFor[single[tidings.PublicEvent]]():
		return eventResponseName
	case reflect.TypeFor[tidings.Page[tidings.PublicEvent]]():
		return eventPageName
	case reflect.TypeFor[tidings.ConditionPage[tidings.PublicEvent]]():
		return conditionPageName
	default:
		return huma.DefaultSchemaNamer(t, hint)
	}
}

// refineSchemas adds the constraints that the Go types cannot express.
func refineSchemas(schemas map[string]*huma.Schema) {
	for name, schema := range schemas {
		for _, property := range schema.Properties {
			if property.Type == huma.TypeArray {
				property.Nullable = false
			}
		}
		if strings.HasPrefix(name, "Alertmanager") {
			schema.AdditionalProperties = true
		}
	}
	refineDataSchemas(schemas)
	schemas["NewDestination"].Required = []string{"url"}
	changeProperties := schemas["DestinationChange"].Properties
	for field, property := range changeProperties {
		property.Nullable = false
		if !slices.Contains([]string{"url", "state", "profile", "signingSecret"}, field) {
			changeProperties[field] = &huma.Schema{Description: property.Description, AnyOf: []*huma.Schema{property, {Type: "null"}}}
		}
	}
}

// refineDataSchemas describes the fields that hold an event's data. A request's field excludes the other JSON types,
// because "type: object" becomes an index signature in TypeScript, to which a value of an interface type is not assignable.
func refineDataSchemas(schemas map[string]*huma.Schema) {
	scalarTypes := []string{"string", "number", "boolean", "null"}
	for name, excludedTypes := range map[string][]string{"Event": scalarTypes,
		"Report": append(slices.Clip(scalarTypes), "array"), "Closing": {"string", "number", "boolean", "array"}} {
		schemas[name].Properties["data"].Not = &huma.Schema{Extensions: map[string]any{"type": excludedTypes}}
	}
	schemas["EventRecord"].Properties["data"] = &huma.Schema{Extensions: eventschema.NewDataSchema()}
	schemas["ConditionRecord"].Properties["data"] = &huma.Schema{Type: huma.TypeObject, AdditionalProperties: true}
}

func buildOperation(route httpapi.Route, schemas huma.Registry) *huma.Operation {
	buildContent := func(mediaType string, t reflect.Type) map[string]*huma.MediaType {
		if t == nil {
			return nil
		}
		if t == reflect.TypeFor[export.File]() {
			text := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
			return map[string]*huma.MediaType{export.JSONLinesMediaType: text, export.CSVMediaType: text}
		}
		return map[string]*huma.MediaType{mediaType: {Schema: schemas.Schema(t, true, "")}}
	}
	method, path, _ := strings.Cut(route.Pattern, " ")
	resource, _, _ := strings.Cut(strings.TrimPrefix(path, "/v1/"), "/")
	operation := &huma.Operation{Method: method, Path: path, OperationID: route.OperationID, Summary: route.Summary, Description: route.Description, Tags: []string{resource},
		Parameters: buildParameters(route, schemas),
		Responses: map[string]*huma.Response{
			strconv.Itoa(route.SuccessStatus): {Description: http.StatusText(route.SuccessStatus), Content: buildContent("application/json", route.ResponseType)},
			"default":                         {Description: "An RFC 9457 problem", Content: buildContent("application/problem+json", reflect.TypeFor[tidings.Problem]())},
		}}
	if route.HasETag && route.ResponseType != nil {
		operation.Responses[strconv.Itoa(route.SuccessStatus)].Headers = map[string]*huma.Param{
			"ETag": {Description: "The resource's etag, in quotes.", Schema: &huma.Schema{Type: huma.TypeString}}}
	}
	if route.BodyType != nil && route.BodyType != reflect.TypeFor[httpapi.NoInput]() {
		operation.RequestBody = &huma.RequestBody{Content: buildContent("application/json", route.BodyType)}
		operation.RequestBody.Required = len(schemas.Schema(route.BodyType, false, "").Required) > 0 || route.BodyType == reflect.TypeFor[tidings.NewDestination]()
	}
	return operation
}

func buildParameters(route httpapi.Route, schemas huma.Registry) (parameters []*huma.Param) {
	stringSchema := &huma.Schema{Type: huma.TypeString}
	for _, match := range pathParameterPattern.FindAllStringSubmatch(route.Pattern, -1) {
		parameters = append(parameters, &huma.Param{Name: match[1], In: "path", Required: true, Schema: stringSchema})
	}
	parameters = append(parameters, &huma.Param{Name: tenantParameter, In: "query", Schema: stringSchema, Description: "The tenant, unless the key is bound to one."})
	if route.QueryType != nil {
		for _, field := range httpapi.ListQueryFields(route.QueryType) {
			schema := huma.SchemaFromField(schemas, field, "")
			addEnum(schema, field.Type)
			parameters = append(parameters, &huma.Param{Name: httpapi.GetJSONName(field), In: "query", Description: field.Tag.Get("doc"), Schema: schema})
		}
	}
	if strings.HasPrefix(route.Pattern, http.MethodPost) {
		parameters = append(parameters, &huma.Param{Name: "Idempotency-Key", In: "header", Schema: stringSchema, Description: "A repeated request with this key returns the first response."})
	}
	if method, _, _ := strings.Cut(route.Pattern, " "); route.HasETag && method != http.MethodGet && method != http.MethodPost {
		parameters = append(parameters, &huma.Param{Name: "If-Match", In: "header", Schema: stringSchema, Description: "Fail with 412 unless the resource still has this etag."})
	}
	return parameters
}
