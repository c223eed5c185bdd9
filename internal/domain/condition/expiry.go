package condition

import (
	"slices"

	"github.com/tidings/tidings/internal/platform/rawjson"
)

// buildExpiryData returns the members that an expiry overrides in data. A suffix applies only to a member that is a string.
func (k *Kind) buildExpiryData(data []byte) rawjson.Object {
	var overrides rawjson.Object
	members := ParseObject(data)
	for _, suffix := range k.ExpirySuffixes {
		if value := members.GetValue(string(suffix.Name)); len(value) > 0 && value[0] == '"' {
			suffix.Value = slices.Concat(value[:len(value)-1], suffix.Value[1:]) // joins two JSON strings
			overrides = append(overrides, suffix)
		}
	}
	return append(overrides, k.ExpiryFields...)
}
