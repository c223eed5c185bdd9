// Package sink defines the interface for sending deliveries. Each destination kind is a Driver in a subpackage,
// which only package server imports.
package sink

import (
	"context"
	"net/http"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
)

// A Descriptor holds the properties of a destination kind that other packages depend on.
type Descriptor struct {
	Kind tidings.Kind
	// Label and URLHelp are shown in the console.
	Label, URLHelp string
	// Fields are the entries of a destination's config.
	Fields []Field
	// IsBroker is set if it writes to a broker or a bucket. Its credentials are then in Fields, and Auth has only TLS settings.
	IsBroker bool
	// IsAllowedByDefault puts the kind in the allowedKinds of a new tenant.
	IsAllowedByDefault bool
	// IsSigned is set if its destinations have a signing secret.
	IsSigned bool
	// IsURLSecret is set if the URL is a credential, of which only the host may be shown.
	IsURLSecret bool
	// OrdersConditionEvents is set if the last message about a condition must be its current state,
	// even for a condition kind that is not ordered.
	OrdersConditionEvents bool
	// DefaultRateLimit is in attempts per second; 0 means unlimited.
	DefaultRateLimit float64
}

// A Config is the address and credentials of one destination.
type Config struct {
	URL     string
	Auth    *tidings.Auth
	Headers map[string]string
	Fields  map[string]string // by Field.Name
}

// A Driver implements one destination kind. Errors about a Config are *egress.FieldError.
type Driver interface {
	GetDescriptor() Descriptor
	// ValidateConfig returns config in the normalized form that is stored. It is idempotent.
	ValidateConfig(config Config) (Config, error)
	// OpenSink validates the address and credentials again, because the operator's settings may have changed since it was stored.
	// It opens no connection.
	OpenSink(config Config) (Sink, error)
}

// A Sink sends to one revision of a destination. It is safe for concurrent use.
// Its connections belong to the Driver's pool, so it needs no closing.
type Sink interface {
	// RenderRequest returns what SendMessage sends, without the credentials of Config.Auth.
	RenderRequest(message *Message) Request
	// SendMessage makes one attempt, within message.Timeout.
	SendMessage(ctx context.Context, message *Message) Result
}

// A Message is the input of one attempt.
type Message struct {
	Job         *domain.Job
	Profile     *profile.Profile
	SigningKeys []profile.Key // the current key first; empty unless the kind is signed
	StartedAt   time.Time
	Timeout     time.Duration
	// Body, if not nil, replaces the profile's body.
	Body []byte
	// RequiresNewConnection is set if the attempt must not end with OutcomeStaleConnection.
	RequiresNewConnection bool
}

// A Request is a rendered message.
type Request struct {
	Header http.Header
	Body   []byte
}

// A Result describes one attempt.
type Result struct {
	Outcome domain.Outcome
	// Reason is why the delivery fails, if Outcome is OutcomeRejected.
	Reason tidings.Reason
	// RetryAfter is the delay that the receiver requested before the next request. It can also follow a success.
	RetryAfter time.Duration
	// IsRateLimited repeats the attempt after RetryAfter without using a retry, within the retry schedule's total duration.
	IsRateLimited bool

	// ResponseHeader is nil unless the protocol is HTTP. It is masked before it is stored.
	ResponseHeader http.Header

	// The remaining fields are stored in the attempt log, and contain no credential.
	Status   int             // 0 if there was no response, or a broker refused the message
	Failure  tidings.Failure // FailureBlocked fails the delivery without a retry
	Error    string
	Location string
	Response []byte
	// IsResponseTruncated is set if Response is only a prefix.
	IsResponseTruncated bool
}
