package tidings

import (
	"encoding/json"
	"time"
)

// A Kind is a destination type.
type Kind string

// The destination kinds.
const (
	Webhook Kind = "webhook"
	Slack   Kind = "slack"
	Discord Kind = "discord"

	Kafka    Kind = "kafka"
	NATS     Kind = "nats"
	RabbitMQ Kind = "rabbitmq"
	SQS      Kind = "sqs"
	S3       Kind = "s3"
)

// A DestinationState determines whether deliveries are sent to a destination.
type DestinationState string

// The destination states. New deliveries remain pending while a destination is paused, and fail while it is disabled.
const (
	Active   DestinationState = "active"
	Paused   DestinationState = "paused"
	Disabled DestinationState = "disabled"
)

// A DisabledReason is the reason that a destination is disabled.
type DisabledReason string

// The reasons for disabling a destination.
const (
	DisabledByRequest DisabledReason = "requested"
	DisabledGone      DisabledReason = "gone"
	DisabledFailing   DisabledReason = "failing"
	DisabledKind      DisabledReason = "kind_not_allowed"
)

// Masked replaces a credential in a response. In a DestinationChange, it keeps the stored value.
const Masked = "********"

// A Destination is an endpoint that receives a tenant's events.
type Destination struct {
	ID             string            `json:"id"`
	Alias          string            `json:"alias,omitzero"`
	Tenant         string            `json:"tenant"`
	Kind           Kind              `json:"kind"`
	URL            string            `json:"url,omitzero" doc:"Omitted for Slack and Discord, where it is a credential."`
	Host           string            `json:"host"`
	Description    string            `json:"description"`
	Metadata       map[string]string `json:"metadata,omitempty"`
	Profile        string            `json:"profile"`
	State          DestinationState  `json:"state" enum:"active,paused,disabled"`
	DisabledReason DisabledReason    `json:"disabledReason,omitzero"`
	EventTypes     []string          `json:"eventTypes"`
	Channels       []string          `json:"channels,omitempty"`
	Baseline       bool              `json:"baseline"`
	Filter         *Filter           `json:"filter,omitzero"`
	Ordered        bool              `json:"ordered"`
	RateLimit      float64           `json:"rateLimit,omitzero"`
	MaxInFlight    int               `json:"maxInFlight"`
	Timeout        Duration          `json:"timeout,omitzero"`
	Retry          *Retry            `json:"retry,omitzero"`
	Headers        map[string]string `json:"headers,omitzero" doc:"Values are masked."`
	Config         map[string]string `json:"config,omitempty" doc:"The settings of its kind. Credentials are masked."`
	Auth           *Auth             `json:"auth,omitzero" doc:"Credentials are masked."`
	Template       json.RawMessage   `json:"template,omitzero" doc:"Masked for a role that reads no secrets."`
	SigningSecret  string            `json:"signingSecret,omitzero" doc:"Returned only in the response that creates it."`
	PublicKey      string            `json:"publicKey,omitzero" doc:"Signature verification key, if the profile signs with a key pair."`
	OverlapUntil   time.Time         `json:"overlapUntil,omitzero" doc:"Until this time, requests are also signed with a previous secret."`
	FailingSince   time.Time         `json:"failingSince,omitzero" doc:"Every attempt since this time has failed."`
	NotBefore      time.Time         `json:"notBefore,omitzero" doc:"Attempts are paused until this time, at the receiver's request."`
	CreatedAt      time.Time         `json:"createdAt"`
	UpdatedAt      time.Time         `json:"updatedAt"`
	ETag           string            `json:"etag" doc:"Changes with the settings. Send it in If-Match to update only this revision."`
}

// A DestinationChange updates the fields that are not nil. An empty value, or null in JSON, clears a field.
type DestinationChange struct {
	URL           *string            `json:"url,omitzero"`
	Description   *string            `json:"description,omitzero"`
	Alias         *string            `json:"alias,omitzero" doc:"A second id, unique within the tenant, which can change. The Svix API calls it uid."`
	Metadata      *map[string]string `json:"metadata,omitzero" doc:"Your own keys and values, up to 4,096 bytes. Replaces all of them."`
	Profile       *string            `json:"profile,omitzero" doc:"Admin only. Default: the tenant's profile."`
	State         *DestinationState  `json:"state,omitzero" enum:"active,paused,disabled"`
	EventTypes    *[]string          `json:"eventTypes,omitzero" doc:"Exact names and patterns such as order.*. An empty list matches all types."`
	Channels      *[]string          `json:"channels,omitzero" doc:"If not empty, deliver only the events that have one of these channels."`
	Baseline      *bool              `json:"baseline,omitzero" doc:"Also deliver baseline events."`
	Filter        *Filter            `json:"filter,omitzero"`
	Ordered       *bool              `json:"ordered,omitzero" doc:"Deliver all events sequentially, in order."`
	RateLimit     *float64           `json:"rateLimit,omitzero" doc:"Maximum number of attempts per second."`
	MaxInFlight   *int               `json:"maxInFlight,omitzero" doc:"Maximum number of concurrent attempts. Default: 32."`
	Timeout       *Duration          `json:"timeout,omitzero" doc:"Admin only. Overrides the profile's timeout."`
	Retry         *Retry             `json:"retry,omitzero" doc:"Admin only. Overrides the profile's retry schedule."`
	Headers       *map[string]string `json:"headers,omitzero" doc:"Added to every request."`
	Config        *map[string]string `json:"config,omitzero" doc:"The settings of the destination's kind, such as a topic and credentials. Omitted entries are kept, and an empty value removes one."`
	Auth          *Auth              `json:"auth,omitzero"`
	SigningSecret *string            `json:"signingSecret,omitzero" doc:"An existing secret to sign with. Default: a generated secret."`
	Template      *json.RawMessage   `json:"template,omitzero" doc:"A JSON object or array that replaces the body, with variables such as $data.total."`
}

// A NewDestination describes a destination to create.
type NewDestination struct {
	ID   string `json:"id,omitzero" doc:"Unique within the tenant. Default: a UUID."`
	Kind Kind   `json:"kind,omitzero"`
	DestinationChange
}

// Retry is a retry schedule.
type Retry struct {
	Delays []Duration `json:"delays,omitzero" doc:"The delay before each retry. An empty list disables retries."`
}

// An AuthType is a method of authenticating to a receiver.
type AuthType string

// The authentication methods.
const (
	AuthBasic       AuthType = "basic"
	AuthBearer      AuthType = "bearer"
	AuthOAuth2      AuthType = "oauth2"
	AuthCertificate AuthType = "certificate"
)

// Auth holds the credentials that a receiver requires in addition to the signature. A client certificate
// and a private CA can be combined with any Type, or used alone.
type Auth struct {
	Type         AuthType `json:"type,omitzero" enum:"basic,bearer,oauth2,certificate"`
	Username     string   `json:"username,omitzero"`
	Password     string   `json:"password,omitzero"`
	Token        string   `json:"token,omitzero"`
	TokenURL     string   `json:"tokenUrl,omitzero"`
	ClientID     string   `json:"clientId,omitzero"`
	ClientSecret string   `json:"clientSecret,omitzero"`
	Scopes       []string `json:"scopes,omitzero"`
	Audience     string   `json:"audience,omitzero"`
	Resource     string   `json:"resource,omitzero" doc:"The resource parameter of the OAuth2 token request (RFC 8707)."`
	Certificate  string   `json:"certificate,omitzero" doc:"A client certificate, as PEM."`
	PrivateKey   string   `json:"privateKey,omitzero" doc:"The private key of the client certificate, as PEM."`
	CA           string   `json:"ca,omitzero" doc:"CA certificates to trust instead of the system roots, as PEM."`
}

// A Filter is a predicate on an event's data: a combination (All, Any or Not), or
// a Path with the comparisons that its value must satisfy.
type Filter struct {
	All    []Filter          `json:"all,omitzero"`
	Any    []Filter          `json:"any,omitzero"`
	Not    *Filter           `json:"not,omitzero"`
	Path   string            `json:"path,omitzero" doc:"Member names and array indexes, separated by dots."`
	Equal  json.RawMessage   `json:"equal,omitzero"`
	In     []json.RawMessage `json:"in,omitzero"`
	GT     json.RawMessage   `json:"gt,omitzero"`
	GTE    json.RawMessage   `json:"gte,omitzero"`
	LT     json.RawMessage   `json:"lt,omitzero"`
	LTE    json.RawMessage   `json:"lte,omitzero"`
	Prefix *string           `json:"prefix,omitzero"`
	Exists *bool             `json:"exists,omitzero"`
}

// A DryRun is a request to evaluate a subscription against a tenant's recent events.
type DryRun struct {
	EventTypes []string        `json:"eventTypes,omitzero"`
	Channels   []string        `json:"channels,omitzero"`
	Filter     *Filter         `json:"filter,omitzero"`
	Baseline   bool            `json:"baseline,omitzero"`
	Limit      int             `json:"limit,omitzero" doc:"Number of recent events to evaluate: 100 by default, up to 1,000."`
	Template   json.RawMessage `json:"template,omitzero" doc:"Render the three newest matching events with this template."`
	Profile    string          `json:"profile,omitzero" doc:"The profile under which the template is rendered. Default: the tenant's."`
}

// A DryRunResult lists the evaluated events, newest first, and whether the subscription matches each.
type DryRunResult struct {
	Matched int           `json:"matched"`
	Events  []DryRunEvent `json:"events"`
}

// A DryRunEvent is one event of a dry run.
type DryRunEvent struct {
	ID      string `json:"id"`
	Type    string `json:"type"`
	Matches bool   `json:"matches"`
	Body    string `json:"body,omitzero" doc:"The output of the template."`
	Error   string `json:"error,omitzero" doc:"Why the template has no output."`
}

// A Test is a request for a test delivery.
type Test struct {
	EventType string `json:"eventType,omitzero" doc:"Send this type's example from the catalog instead of the profile's test body."`
}

// A Rotation is a request for a new signing secret.
type Rotation struct {
	SigningSecret string    `json:"signingSecret,omitzero" doc:"The new secret. Default: a generated secret."`
	Overlap       *Duration `json:"overlap,omitzero" doc:"Duration for which requests are also signed with the previous secret. Default: the profile's overlap."`
}

// A Secret is the result of a rotation.
type Secret struct {
	SigningSecret string    `json:"signingSecret,omitzero" doc:"Omitted if the profile signs with a key pair."`
	PublicKey     string    `json:"publicKey,omitzero"`
	OverlapUntil  time.Time `json:"overlapUntil,omitzero"`
}
