package server

import (
	"maps"
	"regexp"
	"slices"

	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/platform/yamltree"
	"github.com/tidings/tidings/internal/service"
	"github.com/tidings/tidings/internal/source"
)

// A SourceFactory constructs the source that one item of the configuration file's sources list describes.
type SourceFactory func(config *Config, metrics *telemetry.Metrics, eventService *service.Service) (source.Source, error)

// A sourceDecoder reads an item of one kind into that kind's settings. It records errors on the item's nodes, and opens no connection.
type sourceDecoder func(item sourceItem) SourceFactory

// A sourceItem is an item of the sources list with a valid name and kind, and with its references expanded.
type sourceItem struct {
	name string
	node *yamltree.Node
}

var sourceNamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// readKeys passes the keys other than name and kind to readers. A key with no reader is an error, and so is a missing required key.
func (item sourceItem) readKeys(readers yamltree.FieldReaders, requiredKeys ...string) {
	skipKey := func(*yamltree.Node) {}
	allReaders := yamltree.FieldReaders{"name": skipKey, "kind": skipKey}
	maps.Copy(allReaders, readers)
	item.node.ReadMapping(allReaders)
	checkRequiredKeys(item.node, requiredKeys...)
}

func checkRequiredKeys(node *yamltree.Node, keys ...string) (hasAll bool) {
	return node.RunWithoutErrors(func() {
		for _, key := range keys {
			if node.GetValue(key) == nil {
				node.ReportError("this source needs the key %s", key)
			}
		}
	})
}

// DecodeSources reads the sources list of a configuration file. Errors are recorded on list, for its GetErrors.
func DecodeSources(list *yamltree.Node) []SourceFactory { return decodeSources(list, sourceDecoders) }

func decodeSources(list *yamltree.Node, decoders map[string]sourceDecoder) (factories []SourceFactory) {
	if list.Kind == yamltree.Null {
		return nil
	}
	lineByName := map[string]int{}
	for _, node := range list.ReadItems() {
		if !list.RunWithoutErrors(func() { node = node.ExpandReferences(); node.ReadFields() }) || !checkRequiredKeys(node, "name", "kind") {
			continue
		}
		nameNode, kindNode := node.GetValue("name"), node.GetValue("kind")
		name, kind := nameNode.ReadTrimmedString(), kindNode.ReadTrimmedString()
		if !sourceNamePattern.MatchString(name) {
			nameNode.ReportError("a source's name must be 1 to 64 letters, digits, dots, hyphens or underscores, and start with a letter or digit")
		} else if line, isDuplicate := lineByName[name]; isDuplicate {
			nameNode.ReportError("the source name %q is already used on line %d", name, line)
		}
		lineByName[name] = nameNode.Line
		if decode, ok := decoders[kind]; ok {
			factories = append(factories, decode(sourceItem{name, node}))
		} else {
			kindNode.ReportError("unknown source kind %.40q: the known kinds are %q", kind, slices.Sorted(maps.Keys(decoders)))
		}
	}
	return factories
}
