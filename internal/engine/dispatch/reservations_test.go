package dispatch

import (
	"testing"

	"github.com/tidings/tidings/internal/testutil"
)

func TestIsExcludedFromRead_EachHistory_ExcludesReservedAndRecentlyReleased(t *testing.T) {
	type step = func(*reservationSet)
	releaseEvent := func(r *reservationSet) { r.releaseEvent(1) }
	cancelReservation := func(r *reservationSet) { r.cancelReservation(1) }
	beginRead, endRead := (*reservationSet).startTrackingReleases, (*reservationSet).stopTrackingReleases
	for name, test := range map[string]struct {
		steps                       []step
		isExcluded, mayHaveReleased bool
	}{
		"reserved":                        {[]step{beginRead}, true, false},
		"released before the read":        {[]step{releaseEvent, beginRead}, false, true},
		"released during the read":        {[]step{beginRead, releaseEvent}, true, true},
		"released during an earlier read": {[]step{beginRead, releaseEvent, endRead, beginRead}, false, true},
		"cancelled during the read":       {[]step{beginRead, cancelReservation}, false, false},
	} {
		reservations := newReservationSet()
		reservations.reserveEvent(1)
		for _, applyStep := range test.steps {
			applyStep(&reservations)
		}
		testutil.AssertEqual(t, name+": isExcludedFromRead", reservations.isExcludedFromRead(1), test.isExcluded)
		testutil.AssertEqual(t, name+": mayHaveReleased", reservations.mayHaveReleased(1), test.mayHaveReleased)
	}
}
