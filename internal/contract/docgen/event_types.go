package docgen

import (
	"embed"
	"encoding/json"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/contract/eventschema"
	"github.com/tidings/tidings/internal/contract/profile"
)

// exampleFiles has a catalog for each built-in profile whose contract defines its own event types.
//
//go:embed examples
var exampleFiles embed.FS

// listContractEventTypes returns the event types that the contract of p, or of its parent, defines.
func listContractEventTypes(p *profile.Profile) []tidings.EventType {
	for _, name := range []string{p.Name, p.Extends} {
		filename := "examples/" + name + ".yaml"
		source, err := exampleFiles.ReadFile(filename)
		if err != nil {
			continue
		}
		examples, err := catalog.ParseCatalog(filename, source)
		if err != nil {
			panic(err) // the file is embedded
		}
		return examples.ListEventTypes()
	}
	return nil
}

// RenderBodySchema returns the JSON Schema of the profile's request bodies.
func (p pageData) RenderBodySchema() ([]byte, error) {
	return json.Marshal(eventschema.BuildDocument(p.Profile, p.Types))
}
