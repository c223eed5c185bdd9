package domain

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain/condition"
)

// An EventClass decides which subscriptions match an event.
type EventClass int64

// The classes. A test delivery's payload is kept as an event of ClassTest, which no read returns.
const (
	ClassLive EventClass = iota
	ClassBaseline
	ClassAlert
	ClassTest
)

// An Event is an immutable fact for one tenant.
type Event struct {
	Seq          Seq
	Tenant       string
	ID           string
	Type         string
	OccurredAt   time.Time
	Class        EventClass
	OrderingHash OrderingHash
	Channels     ChannelSet
	Traceparent  string

	// OrderingKey is the text of OrderingHash. It is stored only if the tenant has a broker destination.
	OrderingKey string
	// Alias, if not empty, is the publisher's name for the event, from which ID is derived.
	Alias string
	// DataRetentionHours, if not 0, is the age at which the data is erased. It is not loaded with the event.
	DataRetentionHours int

	// HasSubjects is set if the event has subjects. Its payload is then encrypted at rest.
	HasSubjects  bool
	IsSuppressed bool

	ConditionID    string
	OpenEventSeq   Seq // the event that opened its condition
	TransitionType condition.TransitionType

	Novelty []profile.NoveltyDimension
	Data    []byte
}

// GetClassification returns the event's class as the API shows it.
func (e *Event) GetClassification() tidings.Classification {
	if e.Class == ClassBaseline {
		return tidings.Baseline
	}
	return tidings.Live
}

// ToProfileEvent returns what a profile may show of the event.
func (e *Event) ToProfileEvent() profile.Event {
	return profile.Event{ID: e.ID, Type: e.Type, Tenant: e.Tenant, OccurredAt: e.OccurredAt,
		Classification: e.GetClassification(), ConditionID: e.ConditionID, Novelty: e.Novelty, Data: e.Data,
		IsServerGenerated: e.Class == ClassAlert || e.Class == ClassTest, MayHaveServerMembers: e.ConditionID != ""}
}

// ToRecord returns the event in the API's own format, independent of any profile.
func (e *Event) ToRecord() tidings.EventRecord {
	return tidings.EventRecord{ID: e.ID, Tenant: e.Tenant, Type: e.Type, Classification: e.GetClassification(),
		OccurredAt: e.OccurredAt, AcceptedAt: e.Seq.GetTime(), Channels: e.Channels.ListNames(),
		ConditionID: e.ConditionID, Withheld: e.IsSuppressed, Data: e.Data}
}

// An OrderingHash is the digest of an ordering key, or 0 for none.
type OrderingHash int64

// TotalOrdering is the OrderingHash of every delivery to a destination that orders all of its events.
const TotalOrdering OrderingHash = 1

// HashOrderingKey returns the digest of an ordering key. It is never TotalOrdering, and 0 only for "".
func HashOrderingKey(key string) OrderingHash {
	if key == "" {
		return 0
	}
	sum := sha256.Sum256([]byte(key))
	return OrderingHash(binary.BigEndian.Uint64(sum[:]) | 2)
}

// HashConditionKey returns the ordering hash of a condition's events. A publisher's ordering key cannot contain NUL, so it never has this hash.
func HashConditionKey(kind, key string) OrderingHash {
	return HashOrderingKey("\x00" + kind + "\x00" + key)
}
