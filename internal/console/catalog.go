package console

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/sink"
)

// listTestEventTypes returns the names of the event types that have an example, which a test delivery can send.
func (c *Console) listTestEventTypes() (names []string) {
	for _, eventType := range c.service.GetCatalog().ListEventTypes() {
		if len(eventType.Example) > 0 {
			names = append(names, eventType.Name)
		}
	}
	return names
}

func (c *Console) listProfileNames() (names []string) {
	for _, profile := range c.service.GetCatalog().ListProfiles() {
		names = append(names, profile.Name)
	}
	return names
}

func (c *Console) listDestinationKinds() (kinds []tidings.Kind) {
	for _, descriptor := range c.service.ListDestinationKinds() {
		kinds = append(kinds, descriptor.Kind)
	}
	return kinds
}

// getKindDescriptor returns the zero Descriptor if kind is not registered.
func (c *Console) getKindDescriptor(kind tidings.Kind) sink.Descriptor {
	for _, descriptor := range c.service.ListDestinationKinds() {
		if descriptor.Kind == kind {
			return descriptor
		}
	}
	return sink.Descriptor{}
}
