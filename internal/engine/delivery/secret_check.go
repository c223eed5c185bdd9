package delivery

import "github.com/tidings/tidings/internal/domain"

// HasIncompatibleSecret reports whether destination's profile exists, and rejects one of its stored signing secrets.
func (s *Sender) HasIncompatibleSecret(destination *domain.Destination) bool {
	signingProfile, hasProfile := s.Catalog.GetProfile(destination.Profile)
	if !hasProfile || destination.IsCorrupt || !s.Sinks.GetDescriptor(destination.Kind).IsSigned {
		return false
	}
	_, err := parseSigningKeys(signingProfile, &destination.Credentials)
	return err != nil
}
