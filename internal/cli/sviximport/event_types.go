package sviximport

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"maps"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/svix"
)

func formatEventTypeName(name string) string { return "event-type/" + name }

func (r *importRun) importEventTypes(ctx context.Context) error {
	eventTypes, err := listAll[svix.EventType](ctx, r.Source, "/event-type", "include_archived=true", "with_content=true")
	if err != nil {
		return err
	}
	currentTypes := map[string]tidings.EventType{}
	for current, err := range r.Target.ListEventTypes(ctx, tidings.EventTypeQuery{IncludeArchived: true, Limit: maxNativePageSize}) {
		if err != nil {
			return fmt.Errorf("list the event types of Tidings: %w", err)
		}
		currentTypes[current.Name] = current
	}
	for _, eventType := range eventTypes {
		if err := r.importEventType(ctx, eventType, currentTypes[eventType.Name]); err != nil {
			return fmt.Errorf("import the event type %s: %w", eventType.Name, err)
		}
	}
	return nil
}

// importEventType takes the zero value as current if the type does not exist in Tidings.
func (r *importRun) importEventType(ctx context.Context, eventType svix.EventType, current tidings.EventType) error {
	res := resource{name: formatEventTypeName(eventType.Name), counts: &r.report.EventTypes, exists: current.Name != "",
		isModified: current.UpdatedAt.After(current.CreatedAt)}
	change, err := eventType.ToChange()
	if err != nil {
		r.skipResource(res, err.Error())
		return nil
	}
	if current.ReadOnly {
		r.skipResource(res, "the catalog file defines it, and a schema there is enforced: remove it from that file to import it")
		return nil
	}
	// A type whose schema is enforced was defined natively, even if it has never been updated.
	enforcesSchema := current.Schema != nil && !current.IgnoreSchema
	res.isModified = res.isModified || enforcesSchema
	res.compareFields = func() map[string]bool {
		return map[string]bool{"description": isEqualValue(change.Description, current.Description),
			"archived": isEqualValue(change.Archived, current.Archived), "deprecated": isEqualValue(change.Deprecated, current.Deprecated),
			"groupName": isEqualValue(change.Group, current.Group), "featureFlags": isEqualSet(change.FeatureFlags, current.FeatureFlags),
			"ignoreSchema": !enforcesSchema,
			"schemas": (change.Schema == nil || isEqualJSON(*change.Schema, current.Schema)) &&
				(change.OtherSchemas == nil || maps.EqualFunc(*change.OtherSchemas, current.OtherSchemas, isEqualJSON))}
	}
	res.omitField = func(field string) bool {
		root := getRootField(field)
		return root == "schema" && clearField(&change.Schema) || root == "otherSchemas" && clearField(&change.OtherSchemas) ||
			root == "example" && clearField(&change.Example) || root == "description" && clearField(&change.Description)
	}
	res.saveChange = func() error {
		_, err := r.Target.SetEventType(ctx, eventType.Name, change)
		return err
	}
	if isReconciled, err := r.reconcileResource(res); !isReconciled {
		return err
	}
	if eventType.FeatureFlagsQuery != "" {
		r.addFinding(res.name, Incomplete, "featureFlagsQuery is unsupported: set featureFlags to hide the type from customers")
	}
	if len(eventType.DescriptionTranslations) > 0 {
		r.addFinding(res.name, Incomplete, "descriptionTranslations is unsupported")
	}
	return nil
}

// isEqualJSON ignores whitespace, escapes and the order of members.
func isEqualJSON(a, b json.RawMessage) bool {
	canonicalA, canonicalB := jsontext.Value(bytes.Clone(a)), jsontext.Value(bytes.Clone(b))
	return bytes.Equal(a, b) || canonicalA.Canonicalize() == nil && canonicalB.Canonicalize() == nil && bytes.Equal(canonicalA, canonicalB)
}
