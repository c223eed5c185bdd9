package delivery

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/sink"
)

// A PreparedDestination is a validated revision of a destination, with its sink and parsed signing keys.
type PreparedDestination struct {
	Destination *domain.Destination
	Descriptor  sink.Descriptor
	Profile     *profile.Profile
	// RejectReason, if set, is why no attempt can be made. Profile may then be nil.
	RejectReason tidings.Reason
	// MissingCapability, if set, is why only another node can make an attempt. Profile may then be nil.
	MissingCapability domain.Capability

	sink        sink.Sink
	signingKeys []profile.Key // the current key, then one per previous secret; nil unless Descriptor.IsSigned
	// staleEvents has the Seq of each event whose latest attempt ended with OutcomeStaleConnection.
	staleEvents sync.Map
}

// PrepareDestination validates a stored destination again, because the row or the settings may have changed since it was saved.
func (s *Sender) PrepareDestination(destination *domain.Destination) *PreparedDestination {
	prepared := &PreparedDestination{Destination: destination, Descriptor: s.Sinks.GetDescriptor(destination.Kind)}
	prepared.RejectReason = s.loadProfileAndSink(prepared)
	return prepared
}

// loadProfileAndSink completes prepared, and returns its RejectReason.
func (s *Sender) loadProfileAndSink(prepared *PreparedDestination) tidings.Reason {
	destination := prepared.Destination
	var hasProfile bool
	prepared.Profile, hasProfile = s.Catalog.GetProfile(destination.Profile)
	driver, hasDriver := s.Sinks.GetDriver(destination.Kind)
	switch {
	case destination.IsCorrupt:
		return tidings.DestinationCorrupt
	case !hasProfile:
		prepared.MissingCapability = domain.NewProfileCapability(destination.Profile)
		return ""
	case !hasDriver:
		prepared.MissingCapability = domain.NewKindCapability(destination.Kind)
		return ""
	}
	credentials := &destination.Credentials
	var err error
	prepared.sink, err = driver.OpenSink(sink.Config{URL: credentials.URL, Auth: credentials.Auth, Headers: credentials.Headers, Fields: credentials.Config})
	if fieldError, ok := errors.AsType[*egress.FieldError](err); ok && fieldError.IsUnsafe {
		return tidings.UnsafeURL
	}
	if err != nil {
		return tidings.DestinationCorrupt
	}
	if credentials.Template != nil {
		prepared.sink = newTemplateSink(prepared.sink, credentials.Template)
	}
	if prepared.Descriptor.IsSigned {
		prepared.signingKeys, err = parseSigningKeys(prepared.Profile, credentials)
		if err != nil {
			return tidings.DestinationCorrupt
		}
	}
	return ""
}

func parseSigningKeys(p *profile.Profile, credentials *domain.Credentials) ([]profile.Key, error) {
	secrets := []string{credentials.Secret}
	for _, previous := range credentials.PreviousSecrets {
		secrets = append(secrets, previous.Secret)
	}
	keys := make([]profile.Key, len(secrets))
	for i, secret := range secrets {
		key, err := p.ParseSecret(secret)
		if err != nil {
			return nil, err
		}
		keys[i] = key
	}
	return keys, nil
}

// GetRateLimit returns the maximum number of attempts per second, or 0 for no limit.
func (p *PreparedDestination) GetRateLimit() float64 {
	return cmp.Or(p.Destination.RateLimit, p.Destination.TenantRateLimit, p.Descriptor.DefaultRateLimit)
}

// GetTimeout returns the timeout of one attempt.
func (p *PreparedDestination) GetTimeout() time.Duration {
	return cmp.Or(time.Duration(p.Destination.Timeout), p.Profile.Timeout)
}

func (p *PreparedDestination) newMessage(job *domain.Job, startedAt time.Time) *sink.Message {
	return &sink.Message{Job: job, Profile: p.Profile, SigningKeys: p.listUnexpiredKeys(startedAt), StartedAt: startedAt, Timeout: p.GetTimeout()}
}

func (p *PreparedDestination) listUnexpiredKeys(now time.Time) []profile.Key {
	if len(p.signingKeys) == 0 {
		return nil
	}
	keys := p.signingKeys[:1:1] // append must copy, because concurrent attempts share signingKeys
	for i, previous := range p.Destination.Credentials.PreviousSecrets {
		if previous.ExpiresAt.After(now) {
			keys = append(keys, p.signingKeys[i+1])
		}
	}
	return keys
}
