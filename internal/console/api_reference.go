package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// An apiReference is the subset of an OpenAPI document that the API reference page shows.
type apiReference struct {
	Info       struct{ Description string }
	Paths      map[string]map[string]operation
	Components struct{ Schemas map[string]*schema }
	Groups     []operationGroup `json:"-"`
}

type operationGroup struct {
	Name       string
	Operations []operation
}

type operation struct {
	Method, Path         string `json:"-"`
	Summary, Description string
	Tags                 []string
	Parameters           []parameterSpec
	RequestBody          *bodySpec
	Responses            map[string]*bodySpec
	// NeedsTenantKey is set only in a customer's reference, for an operation that a reader key may not call.
	NeedsTenantKey bool `json:"-"`
}

type parameterSpec struct {
	Name, In, Description string
	Required              bool
	Schema                *schema
}

type bodySpec struct {
	Description string
	Content     map[string]struct{ Schema *schema }
}

type schema struct {
	Ref         string          `json:"$ref"`
	Type        json.RawMessage // a string or an array of strings
	Format      string
	Description string
	Enum        []json.RawMessage
	AnyOf       []*schema
	Items       *schema
	Properties  map[string]*schema
	Required    []string
}

var (
	methodOrder   = []string{"post", "get", "put", "patch", "delete"}
	leadingGroups = []string{"Events", "Destinations", "Deliveries", "Replays", "Feed"}
)

func parseAPIReference(document []byte) (r apiReference, err error) {
	if err := json.Unmarshal(document, &r); err != nil {
		return r, fmt.Errorf("parse the OpenAPI document: %w", err)
	}
	groups := map[string][]operation{}
	for _, routePath := range slices.Sorted(maps.Keys(r.Paths)) {
		for _, method := range methodOrder {
			if op, ok := r.Paths[routePath][method]; ok {
				op.Method, op.Path = strings.ToUpper(method), routePath
				tag := "other"
				if len(op.Tags) > 0 {
					tag = op.Tags[0]
				}
				group := capitalizeFirst(strings.ReplaceAll(tag, "-", " "))
				groups[group] = append(groups[group], op)
			}
		}
	}
	for _, name := range slices.Concat(leadingGroups, slices.Sorted(maps.Keys(groups))) {
		if operations := groups[name]; operations != nil {
			r.Groups = append(r.Groups, operationGroup{name, operations})
			delete(groups, name)
		}
	}
	return r, nil
}

// A schemaField is one row in a table of fields or parameters.
type schemaField struct {
	Name       string
	IsRequired bool
	*schema
}

// ListFields returns the properties of s, after resolving its $ref.
func (r apiReference) ListFields(s *schema) (fields []schemaField) {
	if s == nil {
		return nil
	}
	s = cmp.Or(r.Components.Schemas[path.Base(s.Ref)], s)
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		fields = append(fields, schemaField{name, slices.Contains(s.Required, name), s.Properties[name]})
	}
	return fields
}

// ListParameters returns the parameters of op, each with its location in the description.
func (op operation) ListParameters() (fields []schemaField) {
	for _, spec := range op.Parameters {
		parameterSchema := *cmp.Or(spec.Schema, &schema{})
		parameterSchema.Description = strings.TrimSpace(fmt.Sprintf("In the %s. %s", spec.In, cmp.Or(spec.Description, parameterSchema.Description)))
		fields = append(fields, schemaField{spec.Name, spec.Required, &parameterSchema})
	}
	return fields
}

func (spec *bodySpec) GetSchema() *schema {
	for _, mediaType := range slices.Sorted(maps.Keys(spec.Content)) {
		return spec.Content[mediaType].Schema
	}
	return nil
}

// GetRefName returns the name of the schema that s refers to, directly or through its items or first alternative.
func (s *schema) GetRefName() string {
	switch {
	case len(s.AnyOf) > 0:
		return s.AnyOf[0].GetRefName()
	case s.Items != nil:
		return s.Items.GetRefName()
	case s.Ref != "":
		return path.Base(s.Ref)
	}
	return ""
}

// DescribeType returns the type of s as text, such as "list of string".
func (s *schema) DescribeType() string {
	var names []string
	if json.Unmarshal(s.Type, &names) != nil {
		names = []string{strings.Trim(string(s.Type), `"`)}
	}
	switch {
	case len(s.AnyOf) > 0:
		names = nil
		for _, alternative := range s.AnyOf {
			names = append(names, alternative.DescribeType())
		}
		return strings.Join(names, " or ")
	case s.Items != nil:
		return "list of " + s.Items.DescribeType()
	case s.Format == "date-time":
		return "time"
	}
	return cmp.Or(s.GetRefName(), strings.Join(names, " or "), "any")
}

func (s *schema) ListEnumValues() (values []string) {
	if len(s.AnyOf) > 0 {
		return s.AnyOf[0].ListEnumValues()
	}
	for _, value := range cmp.Or(s.Items, s).Enum {
		values = append(values, strings.Trim(string(value), `"`))
	}
	return values
}
