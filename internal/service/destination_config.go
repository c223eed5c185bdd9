package service

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/sink"
)

// applyConfig also rejects a config for a kind that has none. submitted can be nil.
func applyConfig(descriptor sink.Descriptor, credentials *domain.Credentials, submitted *map[string]string) (err error) {
	if submitted == nil {
		return nil
	}
	if credentials.Config, err = mergeConfig(descriptor, credentials.Config, *submitted); err != nil {
		return err
	}
	if len(descriptor.Fields) == 0 {
		_, err = descriptor.NormalizeFields(credentials.Config)
	}
	return convertConfigError(err)
}

// mergeConfig applies submitted to a copy of stored. An entry that submitted omits or masks is kept, and the driver
// removes one whose value is "". An empty submitted map removes every entry.
func mergeConfig(descriptor sink.Descriptor, stored, submitted map[string]string) (map[string]string, error) {
	if len(submitted) == 0 {
		return nil, nil
	}
	merged := make(map[string]string, len(stored)+len(submitted))
	maps.Copy(merged, stored)
	for _, name := range slices.Sorted(maps.Keys(submitted)) {
		switch {
		case submitted[name] != tidings.Masked || !descriptor.IsFieldSecret(name):
			merged[name] = submitted[name]
		case stored[name] == "":
			return nil, newNoStoredValueError(fmt.Sprintf("config.%.64s", name))
		}
	}
	return merged, nil
}

// findKeptConfigSecret returns the request field of a secret in current that submitted, which can be nil, omits or masks, or "".
func findKeptConfigSecret(descriptor sink.Descriptor, current map[string]string, submitted *map[string]string) string {
	for _, name := range slices.Sorted(maps.Keys(current)) {
		if descriptor.IsFieldSecret(name) && (submitted == nil || (*submitted)[name] == "" || (*submitted)[name] == tidings.Masked) {
			return "config." + name
		}
	}
	return ""
}
