package domain

import (
	"time"

	"github.com/tidings/tidings"
)

// The causes of operator events that have no native event type. Each other cause has the name of its native type.
const (
	CauseDestinationDisabled = "destination_disabled" // by the server
	CauseDeliveryFailing     = "delivery_failing"     // attempt FailingAttemptCount failed, and will be retried
	CauseDeliveryRecovered   = "delivery_recovered"   // a later attempt succeeded
)

// FailingAttemptCount is the number of failed attempts after which a delivery counts as failing.
const FailingAttemptCount = 4

// OperatorEventDetails is what a format can show of an operator event.
type OperatorEventDetails struct {
	tidings.OperatorEventData
	FailingSince time.Time // set for CauseDestinationDisabled
}

// An OperatorEventFormat is one vocabulary in which operator events are published. A subscription must opt in to its types.
type OperatorEventFormat struct {
	// BaseProfile, if not empty, restricts the format to events about tenants whose profile is or extends it.
	BaseProfile  string
	IDPrefix     string
	TypesByCause map[string]string
	EncodeData   func(eventType string, details OperatorEventDetails) ([]byte, error)
}
