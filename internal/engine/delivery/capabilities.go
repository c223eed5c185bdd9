package delivery

import "github.com/tidings/tidings/internal/domain"

// ListCapabilities returns the profiles and destination kinds that this node has.
func (s *Sender) ListCapabilities() (capabilities []domain.Capability) {
	for _, p := range s.Catalog.ListProfiles() {
		capabilities = append(capabilities, domain.NewProfileCapability(p.Name))
	}
	for _, kind := range s.Sinks.ListKinds() {
		capabilities = append(capabilities, domain.NewKindCapability(kind))
	}
	return capabilities
}
