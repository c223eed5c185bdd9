package server

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/sink"
)

// resolveAllowedKinds returns the allowedKinds of a new tenant, in the registry's order. names is the value of
// --allowed-kinds.
func resolveAllowedKinds(names []string, sinks sink.Registry) ([]tidings.Kind, error) {
	var requestedKinds []tidings.Kind
	for _, name := range names {
		if name = strings.TrimSpace(name); name != "" {
			requestedKinds = append(requestedKinds, tidings.Kind(name))
		}
	}
	if len(requestedKinds) == 0 {
		return sinks.ListDefaultKinds(), nil
	}
	if slices.Equal(requestedKinds, []tidings.Kind{"none"}) {
		return []tidings.Kind{}, nil
	}
	for _, kind := range requestedKinds {
		if _, ok := sinks.GetDriver(kind); !ok {
			return nil, fmt.Errorf("--allowed-kinds: %q is not a destination kind: use any of %v, or none alone", kind, sinks.ListKinds())
		}
	}
	return slices.DeleteFunc(sinks.ListKinds(), func(kind tidings.Kind) bool { return !slices.Contains(requestedKinds, kind) }), nil
}
