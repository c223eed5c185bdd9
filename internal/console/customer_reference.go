package console

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// A customer's reference has only the resources below, so a new operation stays hidden until it is added here.
var (
	// readerResources can be read with a reader key.
	readerResources = []string{"events", "event-records", "event-types", "feed", "conditions", "condition-records"}
	// managedResources need a tenant key, which the operator issues.
	managedResources = []string{"destinations", "deliveries", "dead-letters", "replays", "reader-keys"}
	// operatorFields select among tenants.
	operatorFields = []string{"tenant", "allTenants", "omitAlertCopies"}
)

const (
	operatorFieldPrefix = "Admin only."
	customerDescription = `A single resource is returned as {"data": …}. A list also has nextCursor and hasMore: request the next page while hasMore is true, even after a short or empty page. Errors are RFC 9457 problems with a stable code.`
)

// buildCustomerReference returns the operations of r that a customer can call, with only their fields and types.
func (r apiReference) buildCustomerReference() apiReference {
	result := apiReference{}
	result.Info.Description, result.Components.Schemas = customerDescription, map[string]*schema{}
	for _, group := range r.Groups {
		var operations []operation
		for _, op := range group.Operations {
			op.NeedsTenantKey = slices.Contains(managedResources, op.Tags[0])
			if !op.NeedsTenantKey && (op.Method != http.MethodGet || !slices.Contains(readerResources, op.Tags[0])) {
				continue
			}
			op.Parameters = slices.DeleteFunc(slices.Clone(op.Parameters), func(p parameterSpec) bool { return slices.Contains(operatorFields, p.Name) })
			operations = append(operations, op)
			for _, body := range append(slices.Collect(maps.Values(op.Responses)), op.RequestBody) {
				if body != nil {
					r.copyCustomerSchemas(body.GetSchema(), result.Components.Schemas)
				}
			}
		}
		if len(operations) > 0 {
			result.Groups = append(result.Groups, operationGroup{group.Name, operations})
		}
	}
	return result
}

// copyCustomerSchemas adds to schemas each one that s refers to, directly or indirectly, without the operator's fields.
func (r apiReference) copyCustomerSchemas(s *schema, schemas map[string]*schema) {
	if s == nil {
		return
	}
	name := s.GetRefName()
	original := r.Components.Schemas[name]
	if original == nil || schemas[name] != nil {
		return
	}
	copied := *original
	copied.Properties, schemas[name] = map[string]*schema{}, &copied
	for fieldName, field := range original.Properties {
		if (fieldName == "tenant" || !slices.Contains(operatorFields, fieldName)) && !strings.HasPrefix(field.Description, operatorFieldPrefix) {
			copied.Properties[fieldName] = field
			r.copyCustomerSchemas(field, schemas)
		}
	}
}
