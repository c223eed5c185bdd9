package console

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// formatMetadata returns the text of a metadata input. It is JSON, because keys and values can contain any separator.
func formatMetadata(metadata map[string]string) string {
	if len(metadata) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(metadata, jsontext.WithIndent("  "), json.Deterministic(true)) // cannot fail: the strings are valid UTF-8
	return string(encoded)
}

func (f *form) parseMetadata() *map[string]string {
	return new(parseInput(f, "metadata", `a JSON object of strings, such as {"plan": "business"}`, func(text string) (metadata map[string]string, err error) {
		err = json.Unmarshal([]byte(text), &metadata)
		return metadata, err
	}))
}

// GetTenantLabel returns the display name of the tenant in view, or else its name.
func (rc *requestContext) GetTenantLabel() string {
	if rc.GetTenant() == "" {
		return ""
	}
	tenant, _ := rc.service.GetTenant(rc.getContext(), rc.caller, rc.GetTenant()) // it need not exist yet, and an error page needs a label too
	return cmp.Or(tenant.DisplayName, rc.GetTenant())
}
