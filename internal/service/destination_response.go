package service

import (
	"cmp"
	"net/url"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// toAPIDestination omits or masks every credential.
func (s *Service) toAPIDestination(stored store.DestinationWithHealth) tidings.Destination {
	destination := stored.Destination
	secret := s.toAPISecret(destination)
	result := tidings.Destination{
		ID:             destination.ID,
		Alias:          destination.Alias,
		Tenant:         destination.Tenant,
		Kind:           destination.Kind,
		Description:    destination.Description,
		Metadata:       destination.Metadata,
		Profile:        destination.Profile,
		State:          destination.State,
		DisabledReason: destination.DisabledReason,
		EventTypes:     destination.EventTypes,
		Channels:       destination.Channels,
		Baseline:       destination.Baseline,
		Filter:         destination.Filter.GetDefinition(),
		Ordered:        destination.Ordered,
		RateLimit:      destination.RateLimit,
		MaxInFlight:    cmp.Or(destination.MaxInFlight, domain.DefaultMaxInFlight),
		Timeout:        destination.Timeout,
		Retry:          destination.Retry,
		Headers:        maskHeaders(destination.Credentials.Headers),
		Config:         s.sinks.GetDescriptor(destination.Kind).MaskFields(destination.Credentials.Config),
		Auth:           maskAuth(destination.Credentials.Auth),
		Template:       destination.Credentials.Template,
		PublicKey:      secret.PublicKey,
		OverlapUntil:   secret.OverlapUntil,
		FailingSince:   stored.Health.FailingSince,
		CreatedAt:      destination.CreatedAt,
		UpdatedAt:      destination.UpdatedAt,
		ETag:           formatETag(destination.CreatedAt, destination.UpdatedAt),
	}
	if stored.Health.NotBefore.After(s.GetTime()) {
		result.NotBefore = stored.Health.NotBefore
	}
	if parsedURL, err := url.Parse(destination.Credentials.URL); err == nil {
		result.Host = parsedURL.Host
	}
	if !s.sinks.GetDescriptor(destination.Kind).IsURLSecret {
		result.URL = destination.Credentials.URL
	}
	return result
}

func maskHeaders(headers map[string]string) map[string]string {
	if len(headers) == 0 {
		return nil
	}
	masked := make(map[string]string, len(headers))
	for name := range headers {
		masked[name] = tidings.Masked
	}
	return masked
}

func maskAuth(config *tidings.Auth) *tidings.Auth {
	if config == nil {
		return nil
	}
	masked := *config
	for _, field := range domain.AuthFields {
		if value := field.GetPointer(&masked); field.IsSecret && *value != "" {
			*value = tidings.Masked
		}
	}
	return &masked
}

// toAPISecret returns the shared secret of destination, or the public key if its profile signs with a key pair.
func (s *Service) toAPISecret(destination *domain.Destination) (result tidings.Secret) {
	signingProfile, ok := s.catalog.GetProfile(destination.Profile)
	if !ok {
		return result
	}
	if signingProfile.Overlap != 0 {
		result.OverlapUntil = destination.Credentials.GetOverlapEnd(s.GetTime())
	}
	if !signingProfile.UsesKeyPair() {
		result.SigningSecret = destination.Credentials.Secret
	} else if key, err := signingProfile.ParseSecret(destination.Credentials.Secret); err == nil {
		result.PublicKey = key.GetPublicKey()
	}
	return result
}
