// Package condition is the state machine that turns reports about a condition into events. It performs no I/O.
package condition

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"
	"uuid"

	"github.com/oklog/ulid/v2"

	"github.com/tidings/tidings/internal/platform/rawjson"
)

// A Kind is the catalog's definition of one kind of condition.
type Kind struct {
	Name             string
	Description      string
	IDPrefix         string
	UsesULID         bool     // ids end in a ULID rather than a UUID
	WatchedMembers   []string // members whose change emits an event
	RequiredMembers  []string // members required in every report
	IsOrdered        bool     // the events of one key are delivered to each destination in order
	ReminderInterval time.Duration
	Open             EventTemplate // also used for changes and reminders
	Close            EventTemplate
	ExpiryFields     rawjson.Object // overrides Close.Fields when the condition expires
	ExpirySuffixes   rawjson.Object // strings that are appended to the members of the same name when it expires
}

// An EventTemplate is the template of the event that a transition emits.
type EventTemplate struct {
	Type   string
	Fields rawjson.Object
	// EnumConstraints restricts the members that the caller supplies to enumerated strings.
	EnumConstraints []EnumConstraint
}

// A EnumConstraint restricts one member to a list of strings.
type EnumConstraint struct {
	Name          string
	AllowedValues []string
}

// An InvalidDataError identifies a member that violates the rules of the kind.
type InvalidDataError struct {
	Member  string
	Message string
}

func (e *InvalidDataError) Error() string { return e.Member + " " + e.Message }

// ValidateReport validates the data of a report against the kind's required members and enum constraints.
func (k *Kind) ValidateReport(data rawjson.Object) error {
	for _, name := range k.RequiredMembers {
		if value := data.GetValue(name); value == nil || string(value) == "null" {
			return &InvalidDataError{name, fmt.Sprintf("is required by conditions of kind %s", k.Name)}
		}
	}
	return k.Open.ValidateData(data)
}

// ValidateClose validates the caller's data for a close against the kind's required members and enum constraints.
func (k *Kind) ValidateClose(data rawjson.Object) error {
	for _, name := range k.RequiredMembers {
		if string(data.GetValue(name)) == "null" {
			return &InvalidDataError{name, "cannot be null: omit it to keep the last reported value"}
		}
	}
	return k.Close.ValidateData(data)
}

// ValidateData returns an error if a member of data violates the template's enum constraints.
func (e EventTemplate) ValidateData(data rawjson.Object) error {
	for _, constraint := range e.EnumConstraints {
		if value := data.GetValue(constraint.Name); value != nil && !slices.Contains(constraint.AllowedValues, decodeString(value)) {
			return &InvalidDataError{constraint.Name, "must be one of " + strings.Join(constraint.AllowedValues, ", ")}
		}
	}
	return nil
}

// decodeString returns the contents of value if it is a JSON string, and otherwise "".
func decodeString(value []byte) string {
	if value[0] != '"' {
		return ""
	}
	return string(rawjson.ConvertToText(value))
}

// NewID returns a new condition id.
func (k *Kind) NewID() string {
	if k.UsesULID {
		return k.IDPrefix + ulid.MustNew(ulid.Now(), rand.Reader).String()
	}
	return k.IDPrefix + uuid.NewV7().String()
}
