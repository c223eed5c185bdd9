// Package domain holds the entities and pure rules that the rest of the server shares.
package domain

import (
	"encoding/binary"
	"math/rand/v2"
	"uuid"
)

// Internal keys are random, so that they are known before the commit. None is 0.
type (
	// A TenantKey identifies a tenant. A new tenant with the name of a deleted one has another key.
	TenantKey int64
	// A DestinationKey identifies a destination.
	DestinationKey int64
	// A NodeID identifies a server process for the duration of one lease.
	NodeID int64
	// A Version identifies one state of a tenant's destinations.
	Version int64
)

// A RollupKey is the scope of attempt statistics: a DestinationKey, a TenantKey, or 0 for the whole installation.
type RollupKey int64

// AllTenants is the TenantKey of a row or a query that is not restricted to one tenant.
const AllTenants TenantKey = 0

const keyBits = 54

// NewKey returns a random key.
func NewKey[K TenantKey | DestinationKey | NodeID | Version]() K {
	return K(1 + rand.Int64N(1<<keyBits-1))
}

// NewID returns a time-ordered public id.
func NewID() string { return uuid.NewV7().String() }

// A DeliveryKey identifies a delivery: there is one for each event and destination.
type DeliveryKey struct {
	Event       Seq
	Destination DestinationKey
}

// FormatID returns the delivery's public id: a version 7 UUID that encodes k, and so needs no index.
func (k DeliveryKey) FormatID() string {
	var id uuid.UUID
	milliseconds, lowBits := uint64(k.Event>>subMillisecondBits), uint64(k.Event&(1<<subMillisecondBits-1))
	binary.BigEndian.PutUint64(id[:8], milliseconds<<16|7<<12|lowBits>>8)
	binary.BigEndian.PutUint64(id[8:], 2<<62|lowBits&0xff<<keyBits|uint64(k.Destination)^computeKeyMask(k.Event))
	return id.String()
}

// ParseDeliveryID reverses FormatID, and reports whether text is a delivery id.
func ParseDeliveryID(text string) (DeliveryKey, bool) {
	id, err := uuid.Parse(text)
	high, low := binary.BigEndian.Uint64(id[:8]), binary.BigEndian.Uint64(id[8:])
	event := Seq(high>>16<<subMillisecondBits | high&0xfff<<8 | low>>keyBits&0xff)
	key := DeliveryKey{event, DestinationKey(low&(1<<keyBits-1) ^ computeKeyMask(event))}
	return key, err == nil && key.FormatID() == id.String()
}

// computeKeyMask gives the deliveries of one destination different id suffixes, so that abbreviated ids differ.
func computeKeyMask(event Seq) uint64 { return mixHash(uint64(event)) >> (64 - keyBits) }

// SelectOwner assigns key to one of members by rendezvous hashing, so that only a member's own keys move when it joins or leaves.
func SelectOwner(members []NodeID, key int64) NodeID {
	var owner NodeID
	var maxScore uint64
	for _, member := range members {
		if score := mixHash(uint64(member) ^ mixHash(uint64(key))); score >= maxScore {
			owner, maxScore = member, score
		}
	}
	return owner
}

func mixHash(n uint64) uint64 { return rand.NewPCG(n, n).Uint64() }
