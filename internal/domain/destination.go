package domain

import (
	"bytes"
	"cmp"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/tidings/tidings"
)

// DefaultMaxInFlight is the upper bound of the concurrency limit, unless a destination sets MaxInFlight.
const DefaultMaxInFlight = 32

// A Destination is where a tenant's events go. The store shares these between goroutines: modify only a copy.
type Destination struct {
	Key            DestinationKey
	Tenant         string
	TenantKey      TenantKey
	ID             string
	Alias          string
	Kind           tidings.Kind
	Profile        string
	State          tidings.DestinationState
	DisabledReason tidings.DisabledReason
	Revision       int64 // incremented by each change
	CreatedAt      time.Time
	UpdatedAt      time.Time
	IsDeleted      bool
	// IsCorrupt is set if the stored row is malformed or was tampered with.
	IsCorrupt bool

	Options
	Credentials Credentials
}

// Options are the settings of a destination that are not secret.
type Options struct {
	Subscription
	Description string            `json:"description,omitzero"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	Ordered     bool              `json:"ordered,omitzero"`
	RateLimit   float64           `json:"rateLimit,omitzero"`
	MaxInFlight int               `json:"maxInFlight,omitzero"`
	Timeout     tidings.Duration  `json:"timeout,omitzero"`
	Retry       *tidings.Retry    `json:"retry,omitzero"`
	// TenantRateLimit is a copy of the tenant's rate limit, which applies if RateLimit is 0.
	TenantRateLimit float64 `json:"tenantRateLimit,omitzero"`
}

// Credentials are the settings of a destination that are encrypted at rest.
type Credentials struct {
	URL             string            `json:"url"`
	Secret          string            `json:"secret,omitzero"`
	PreviousSecrets []PreviousSecret  `json:"former,omitempty"`
	Headers         map[string]string `json:"headers,omitempty"`
	Config          map[string]string `json:"config,omitempty"`
	Auth            *tidings.Auth     `json:"auth,omitzero"`
	Template        json.RawMessage   `json:"template,omitzero"` // it can hold a key
	// LastReplacedRevision is the last revision whose requests differed from the current ones.
	LastReplacedRevision int64 `json:"replaced,omitzero"`
}

// TrackRequestChanges sets LastReplacedRevision if d, which is about to be saved, renders other requests than previous.
// The values of headers and of Auth are ignored, because they are always shown masked.
func (d *Destination) TrackRequestChanges(previous Destination) {
	updated, original := d.Credentials, previous.Credentials
	isSameSecret := func(a, b PreviousSecret) bool { return a.Secret == b.Secret && a.ExpiresAt.Equal(b.ExpiresAt) }
	if d.Profile != previous.Profile || !bytes.Equal(updated.Template, original.Template) ||
		updated.URL != original.URL || updated.Secret != original.Secret || !slices.EqualFunc(updated.PreviousSecrets, original.PreviousSecrets, isSameSecret) ||
		!maps.EqualFunc(updated.Headers, original.Headers, func(string, string) bool { return true }) || updated.SetsAuthorizationHeader() != original.SetsAuthorizationHeader() {
		d.Credentials.LastReplacedRevision = previous.Revision
	}
}

// A PreviousSecret continues to sign until ExpiresAt after a rotation.
type PreviousSecret struct {
	Secret    string    `json:"secret"`
	ExpiresAt time.Time `json:"until"`
}

// String keeps credentials out of errors.
func (Credentials) String() string { return "[redacted]" }

// LogValue keeps credentials out of logs.
func (c Credentials) LogValue() slog.Value { return slog.StringValue(c.String()) }

// SetsAuthorizationHeader reports whether Auth sets the Authorization header.
func (c Credentials) SetsAuthorizationHeader() bool {
	return c.Auth != nil && c.Auth.Type != "" && c.Auth.Type != tidings.AuthCertificate
}

// ListUnexpiredSecrets returns the previous secrets that still sign, newest first.
func (c Credentials) ListUnexpiredSecrets(now time.Time) []PreviousSecret {
	return slices.DeleteFunc(slices.Clone(c.PreviousSecrets), func(s PreviousSecret) bool { return !s.ExpiresAt.After(now) })
}

// GetOverlapEnd returns when the last previous secret stops signing, or the zero time.
func (c Credentials) GetOverlapEnd(now time.Time) (end time.Time) {
	for _, secret := range c.ListUnexpiredSecrets(now) {
		if secret.ExpiresAt.After(end) {
			end = secret.ExpiresAt
		}
	}
	return end
}

// GetMaxConcurrency returns how many attempts may be in flight at once.
func (o *Options) GetMaxConcurrency() int {
	if o.Ordered {
		return 1
	}
	return cmp.Or(o.MaxInFlight, DefaultMaxInFlight)
}

// GetRejectReason returns why nothing may be sent to the destination, or "".
func (d *Destination) GetRejectReason() tidings.Reason {
	switch {
	case d.IsDeleted:
		return tidings.DestinationDeleted
	case d.State == tidings.Disabled:
		return tidings.DestinationDisabled
	case d.IsCorrupt:
		return tidings.DestinationCorrupt
	default:
		return ""
	}
}

// Health is the recent attempt history of a destination.
type Health struct {
	NotBefore    time.Time // the end of a pause that the receiver requested
	FailingSince time.Time // zero after a success
	FailureCount int       // consecutive failed attempts
}
