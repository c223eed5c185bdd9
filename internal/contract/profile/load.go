package profile

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tidings/tidings/internal/platform/yamltree"
)

//go:embed builtin.yaml
var builtinSource []byte

var loadBuiltins = sync.OnceValue(func() map[string]*Profile {
	profiles, err := parseWithBuiltins("builtin.yaml", builtinSource, nil)
	if err != nil {
		panic(err)
	}
	return profiles
})

// GetBuiltin returns a built-in profile.
func GetBuiltin(name string) (*Profile, bool) {
	p, ok := loadBuiltins()[name]
	return p, ok
}

// ListBuiltins returns the built-in profiles, sorted by name.
func ListBuiltins() []*Profile {
	return slices.SortedFunc(maps.Values(loadBuiltins()), func(a, b *Profile) int { return strings.Compare(a.Name, b.Name) })
}

// ParseProfiles returns the profiles that a catalog defines, ignoring its other sections.
func ParseProfiles(filename string, source []byte) (map[string]*Profile, error) {
	return parseWithBuiltins(filename, source, loadBuiltins())
}

// ReadProfiles returns the profiles in a catalog's `profiles` section, and records errors in the section's file.
func ReadProfiles(section *yamltree.Node) map[string]*Profile {
	return yamltree.ReadDefinitions(section, "profile", loadBuiltins(), readProfile)
}

func parseWithBuiltins(filename string, source []byte, builtins map[string]*Profile) (map[string]*Profile, error) {
	root, err := yamltree.ParseDocument(filename, source)
	if err != nil {
		return nil, err
	}
	var profiles map[string]*Profile
	for _, f := range root.ReadFields() {
		if f.Name == "profiles" {
			profiles = yamltree.ReadDefinitions(f.Value, "profile", builtins, readProfile)
		}
	}
	if err := root.GetErrors(); err != nil {
		return nil, err
	}
	return profiles, nil
}
