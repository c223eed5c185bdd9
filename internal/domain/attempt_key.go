package domain

import (
	"cmp"
	"time"
)

// AttemptDestinationBits is how many low bits of the destination's key an AttemptKey has, so that the whole key fits in 160 bits.
const AttemptDestinationBits = 45

// An AttemptKey identifies an attempt, and orders attempts by event and then by time.
type AttemptKey struct {
	Event             Seq
	StartMicroseconds int64 // since 1970
	DestinationSuffix int64
}

// NewAttemptKey returns the key of the attempt of delivery that started at startedAt.
func NewAttemptKey(delivery DeliveryKey, startedAt time.Time) AttemptKey {
	return AttemptKey{delivery.Event, startedAt.UnixMicro(), int64(delivery.Destination) & (1<<AttemptDestinationBits - 1)}
}

// BelongsToDelivery reports whether k is an attempt of delivery.
func (k AttemptKey) BelongsToDelivery(delivery DeliveryKey) bool {
	return k == NewAttemptKey(delivery, time.UnixMicro(k.StartMicroseconds))
}

// CompareTo returns a negative number if k precedes other, and a positive number if it follows.
func (k AttemptKey) CompareTo(other AttemptKey) int {
	return cmp.Or(cmp.Compare(k.Event, other.Event), cmp.Compare(k.StartMicroseconds, other.StartMicroseconds),
		cmp.Compare(k.DestinationSuffix, other.DestinationSuffix))
}
