package api

import (
	"maps"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/eventschema"
	"github.com/tidings/tidings/internal/contract/profile"
)

// refinePublicEventSchemas makes each response that contains public events refer to their schema.
func refinePublicEventSchemas(schemas map[string]*huma.Schema) {
	schemas[eventschema.PublicEventName] = &huma.Schema{Description: "An event in the format of a profile. /openapi.json?profile=NAME has its schema."}
	reference := newReference(eventschema.PublicEventName)
	schemas[eventResponseName].Properties["data"] = reference
	schemas[eventPageName].Properties["data"].Items = reference
	schemas[conditionPageName].Properties["data"].Items = reference
}

// addProfile adds the parts of document that depend on p: its events, its webhook and its kind of key.
func addProfile(document *huma.OpenAPI, p *profile.Profile, types []tidings.EventType) {
	document.Info.Description += "\n\nEvents and signing keys are described for the profile " + p.Name + ". For another, add ?profile=NAME to this document's URL."
	schemas := document.Components.Schemas.Map()
	references := map[string]*huma.Schema{}
	for name, definition := range eventschema.BuildDefinitions(p, types, schemaRefPrefix) {
		schemas[name], references[name] = &huma.Schema{Extensions: definition}, newReference(name)
	}
	// huma omits unreferenced schemas, and nothing else refers to the schema of data that the profile spreads.
	document.Extensions = map[string]any{"x-eventSchemas": references}
	document.Webhooks = map[string]*huma.PathItem{"event": {Post: buildWebhookOperation(p)}}

	keyField := "signingSecret"
	if p.UsesKeyPair() {
		keyField = "publicKey"
	}
	schemas["Secret"].Required = append(schemas["Secret"].Required, keyField)
	signed := restrictDestinationKinds(schemas["Destination"], func(kind any) bool { return kind == string(tidings.Webhook) })
	signed.Required = append(slices.Clip(signed.Required), keyField)
	unsigned := restrictDestinationKinds(schemas["Destination"], func(kind any) bool { return kind != string(tidings.Webhook) })
	schemas["CreatedDestination"] = &huma.Schema{OneOf: []*huma.Schema{signed, unsigned}}
	document.Paths["/v1/destinations"].Post.Responses["201"].Content["application/json"].Schema = &huma.Schema{Type: huma.TypeObject,
		Required: []string{"data"}, AdditionalProperties: false, Properties: map[string]*huma.Schema{"data": newReference("CreatedDestination")}}
}

// restrictDestinationKinds returns a copy of destination whose kind has only the values that isIncluded accepts.
func restrictDestinationKinds(destination *huma.Schema, isIncluded func(kind any) bool) *huma.Schema {
	restricted := *destination
	restricted.Properties = maps.Clone(destination.Properties)
	kinds := slices.DeleteFunc(slices.Clone(destination.Properties["kind"].Enum), func(kind any) bool { return !isIncluded(kind) })
	restricted.Properties["kind"] = &huma.Schema{Type: huma.TypeString, Enum: kinds}
	return &restricted
}

func buildWebhookOperation(p *profile.Profile) *huma.Operation {
	operation := &huma.Operation{OperationID: "receiveWebhook", Description: "The request that a webhook destination receives.",
		Security:    []map[string][]string{{}},
		RequestBody: &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{}},
		Responses:   map[string]*huma.Response{"2XX": {Description: "The delivery has succeeded."}}}
	mediaType, headerNames := "application/json", []string{p.Signature.Header}
	for _, header := range p.Headers {
		if strings.EqualFold(header.Name, "Content-Type") {
			mediaType = header.Value.String()
		} else {
			headerNames = append(headerNames, header.Name)
		}
	}
	operation.RequestBody.Content[mediaType] = &huma.MediaType{Schema: newReference(eventschema.WebhookBodyName)}
	for _, name := range headerNames {
		operation.Parameters = append(operation.Parameters, &huma.Param{Name: name, In: "header", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	return operation
}

func newReference(schemaName string) *huma.Schema {
	return &huma.Schema{Ref: schemaRefPrefix + schemaName}
}
