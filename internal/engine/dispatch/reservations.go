package dispatch

import "github.com/tidings/tidings/internal/domain"

// A reservationSet holds the events of one destination that must not be dispatched again:
// those that are prefetched, in flight, or finished with a result that is not yet committed.
type reservationSet struct {
	reserved           map[domain.Seq]struct{}
	releasedDuringRead map[domain.Seq]struct{}
	isTrackingReleases bool
	maxReleasedSeq     domain.Seq
}

func newReservationSet() reservationSet { return reservationSet{reserved: map[domain.Seq]struct{}{}} }

func (r *reservationSet) countEvents() int { return len(r.reserved) }

func (r *reservationSet) reserveEvent(seq domain.Seq) { r.reserved[seq] = struct{}{} }

func (r *reservationSet) isReserved(seq domain.Seq) bool {
	_, isReserved := r.reserved[seq]
	return isReserved
}

// cancelReservation removes an event that was never started, so its row is unchanged.
func (r *reservationSet) cancelReservation(seq domain.Seq) { delete(r.reserved, seq) }

// releaseEvent removes an event whose result was committed.
func (r *reservationSet) releaseEvent(seq domain.Seq) {
	delete(r.reserved, seq)
	r.maxReleasedSeq = max(r.maxReleasedSeq, seq)
	if !r.isTrackingReleases {
		return
	}
	if r.releasedDuringRead == nil {
		r.releasedDuringRead = map[domain.Seq]struct{}{}
	}
	r.releasedDuringRead[seq] = struct{}{}
}

// mayHaveReleased is false for a new event whose commit is handled in order, because a tenant's sequence numbers
// increase in commit order. It is true if the commit is handled after the commit of the event's own result.
func (r *reservationSet) mayHaveReleased(seq domain.Seq) bool { return seq <= r.maxReleasedSeq }

// startTrackingReleases must precede a database read. It discards the releases that were tracked so far.
func (r *reservationSet) startTrackingReleases() {
	r.isTrackingReleases, r.releasedDuringRead = true, nil
}

func (r *reservationSet) stopTrackingReleases() {
	r.isTrackingReleases, r.releasedDuringRead = false, nil
}

// isExcludedFromRead reports whether the read in flight must skip an event, whose row it may have seen in an earlier state.
func (r *reservationSet) isExcludedFromRead(seq domain.Seq) bool {
	_, wasReleased := r.releasedDuringRead[seq]
	return wasReleased || r.isReserved(seq)
}
