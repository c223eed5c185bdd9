package dispatch

import (
	"time"

	"github.com/tidings/tidings/internal/domain"
)

// ownership records this node's claim on a destination.
type ownership struct {
	owner          domain.NodeID // this node's ID at the time of the claim, or 0
	claimedAt      time.Time     // monotonic
	isClaimPending bool          // requested or in flight
	// previousOwnerActiveUntil is the latest time at which another node may have used the destination's rate limit.
	previousOwnerActiveUntil time.Time
}

func (o *ownership) recordGrant(node domain.NodeID, grantedAt time.Time) {
	o.owner, o.claimedAt = node, grantedAt
}

func (o *ownership) isOwnedBy(node domain.NodeID) bool { return o.owner == node }

func (o *ownership) wasClaimedBefore(instant time.Time) bool { return o.claimedAt.Before(instant) }
