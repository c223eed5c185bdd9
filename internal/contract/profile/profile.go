// Package profile represents a wire contract as data and implements both sides of it: rendering, signing and retry
// scheduling for the sender, verification and parsing for the receiver. It does no I/O.
package profile

import (
	"time"

	"github.com/tidings/tidings"
)

// A Profile is a wire contract. It is safe for concurrent use, and must not be changed once loaded.
type Profile struct {
	Name        string
	Description string
	Extends     string
	// FeedAlias is a second path for the feed, such as /v1/exposure.
	FeedAlias string

	Event     *Template // the public event: an object, unless it is array data alone
	Body      *Template // $event, an envelope around it, or $data
	Headers   []Header  // excluding the signature header
	Signature Signature
	Secret    SecretFormat
	// Omit lists the members of the data that the public event may lack.
	Omit []Path
	// AllowsTemplates is true if a destination may replace Body with its own template.
	AllowsTemplates bool
	// HasStringNovelty is true if the novelty dimensions are encoded as JSON text in a string.
	HasStringNovelty bool
	// HasPerAttemptDeliveryID is true if every attempt has a different $deliveryId.
	HasPerAttemptDeliveryID bool
	Test                    TestSettings

	Timeout   time.Duration
	Retry     RetryPolicy
	Responses ResponseRules
	Disable   DisablePolicy
	// Overlap is how long the previous secret still signs after a rotation. With 0, it stops immediately.
	Overlap time.Duration

	Receiver Receiver
	Layout   Layout

	markedEvent         *Template // Event merged with Test.Mark
	sendsDeliveryID     bool
	isMarkDataDependent bool // an event's data can reproduce Test.Mark
	dataMapping         dataMapping
}

// A Header is an HTTP header that is sent with every request.
type Header struct {
	Name  string // with the contract's capitalization
	Value Text
}

// TestSettings describes test deliveries.
type TestSettings struct {
	Type  string
	Data  *Template // the data of the default test event
	Event *Template // if not nil, replaces the entire default test event
	// Mark is merged into the public event when an event type's example is sent as a test. Its values are literals.
	Mark []Member
}

// Receiver holds the checks that the contract requires of a receiver.
type Receiver struct {
	// Tolerance is the maximum difference between a signed timestamp and the receiver's clock, in either direction.
	Tolerance time.Duration
	// Match lists the headers that must equal the body field that has the same variable.
	Match []string
	// Require lists the literal body fields whose values are checked, such as a version.
	Require []Path
	// Deduplicate lists the fields of the public event that identify it. The default is the field with $id.
	Deduplicate []Path
}

// A Layout holds field paths derived from the templates. A nil Path means that the field is absent; an empty Path
// refers to the object itself.
type Layout struct {
	Event      Path // in the body
	DeliveryID Path // in the body

	ID, Type, Time, Data Path // in the public event
	// Key lists the fields of the public event that form its deduplication key. If it is empty, the key is a digest of the
	// event.
	Key []Path

	Matches  []Match
	Required []Constant
}

// A Match is a header that must equal a field of the body.
type Match struct {
	Header string
	Field  Path
}

// A Constant is a field of the body that must have a given value.
type Constant struct {
	Field Path
	JSON  string
}

// An Event is the input to a profile's templates.
type Event struct {
	ID, Type, Tenant string
	OccurredAt       time.Time
	Classification   tidings.Classification
	ConditionID      string
	Data             []byte // a valid JSON object or array, with no duplicate names
	Novelty          []NoveltyDimension
	// IsServerGenerated is set for an account alert or a test, whose data no publisher relies on.
	IsServerGenerated bool
	// MayHaveServerMembers is set if Alertmanager ingestion or an expiry may have added serverMemberNames to Data.
	MayHaveServerMembers bool
}

// A NoveltyDimension is one value whose novelty an event reports.
type NoveltyDimension struct {
	Name  string `json:"grain"`
	Value string `json:"value"`
	Label string `json:"label,omitzero"`
}

// GetTestType returns the event type of the default test delivery.
func (p *Profile) GetTestType() string { return p.Test.Type }

// UsesKeyPair reports whether the profile signs with a private key, so that receivers need only the public key.
func (p *Profile) UsesKeyPair() bool { return p.Signature.Algorithm == Ed25519 }
