// Package catalog loads the operator's file of profiles, event types and condition kinds, and merges it with the
// built-ins.
package catalog

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync/atomic"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain/condition"
	"github.com/tidings/tidings/internal/platform/yamltree"
)

type (
	node         = yamltree.Node
	fieldReaders = yamltree.FieldReaders
)

// A Catalog is safe for concurrent use. The values that it returns must not be modified.
type Catalog struct {
	profiles map[string]*profile.Profile
	kinds    map[string]*condition.Kind
	// types holds those of the file, and those that are managed at run time. The map is replaced, never modified.
	types        atomic.Pointer[map[string]*EventType]
	typeRevision atomic.Int64
}

// LoadCatalog reads a catalog file. If path is empty, it returns only the built-ins.
func LoadCatalog(path string) (*Catalog, error) {
	if path == "" {
		return ParseCatalog("", nil)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the catalog: %w", err)
	}
	defer file.Close()
	source, err := io.ReadAll(io.LimitReader(file, yamltree.MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read the catalog: %w", err)
	}
	return ParseCatalog(path, source)
}

// ParseCatalog parses a catalog. Its error is a yamltree.ValidationErrors.
func ParseCatalog(filename string, source []byte) (*Catalog, error) {
	root, err := yamltree.ParseDocument(filename, source)
	if err != nil {
		return nil, err
	}
	c := &Catalog{profiles: map[string]*profile.Profile{}, kinds: maps.Clone(loadBuiltinKinds())}
	for _, p := range profile.ListBuiltins() {
		c.profiles[p.Name] = p
	}
	c.types.Store(&map[string]*EventType{})
	root.ReadMapping(fieldReaders{
		"profiles":   func(n *node) { maps.Copy(c.profiles, profile.ReadProfiles(n)) },
		"eventTypes": func(n *node) { c.types.Store(new(readEventTypes(n))) },
		"conditions": func(n *node) { maps.Copy(c.kinds, readKinds(n, loadBuiltinKinds())) },
	})
	if err := root.GetErrors(); err != nil {
		return nil, err
	}
	return c, nil
}

// GetProfile returns a profile by name.
func (c *Catalog) GetProfile(name string) (*profile.Profile, bool) {
	p, ok := c.profiles[name]
	return p, ok
}

// ListProfiles returns all profiles, sorted by name.
func (c *Catalog) ListProfiles() []*profile.Profile { return sortValuesByKey(c.profiles) }

// GetEventType returns a type by name. Events may also have types that the catalog does not list.
func (c *Catalog) GetEventType(name string) (*EventType, bool) {
	t, ok := (*c.types.Load())[name]
	return t, ok
}

// CountEventTypes returns the number of types, including archived ones.
func (c *Catalog) CountEventTypes() int { return len(*c.types.Load()) }

// ListAllEventTypes returns every type, sorted by name.
func (c *Catalog) ListAllEventTypes() []tidings.EventType {
	var types []tidings.EventType
	for _, t := range sortValuesByKey(*c.types.Load()) {
		types = append(types, t.EventType)
	}
	return types
}

// ListEventTypes returns the types that every customer may see, sorted by name: those that are not archived and have no feature flags.
func (c *Catalog) ListEventTypes() []tidings.EventType {
	return slices.DeleteFunc(c.ListAllEventTypes(), func(t tidings.EventType) bool { return t.Archived || len(t.FeatureFlags) > 0 })
}

// GetEventTypeRevision returns a number that changes after the event types do.
func (c *Catalog) GetEventTypeRevision() int64 { return c.typeRevision.Load() }

// GetConditionKind returns a condition kind by name.
func (c *Catalog) GetConditionKind(name string) (*condition.Kind, bool) {
	k, ok := c.kinds[name]
	return k, ok
}

// ListConditionKinds returns all condition kinds, sorted by name.
func (c *Catalog) ListConditionKinds() []*condition.Kind { return sortValuesByKey(c.kinds) }

func sortValuesByKey[T any](valuesByKey map[string]T) []T {
	sorted := make([]T, 0, len(valuesByKey))
	for _, name := range slices.Sorted(maps.Keys(valuesByKey)) {
		sorted = append(sorted, valuesByKey[name])
	}
	return sorted
}
