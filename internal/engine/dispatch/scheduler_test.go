package dispatch

import (
	"slices"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

func addQueue(s *scheduler, key domain.DestinationKey, dueOffset time.Duration, state responsiveness) *destinationQueue {
	q := newDueQueue(domain.Options{}, domain.Health{})
	q.key, q.nextDue, q.concurrency.responsiveness = key, dueTime{baseTime.Add(dueOffset)}, state
	s.scheduleQueue(q, baseTime)
	return q
}

func assertPoppedKeys(t *testing.T, s *scheduler, offset time.Duration, admission *admissionController, expected ...domain.DestinationKey) {
	t.Helper()
	var actual []domain.DestinationKey
	for _, q := range s.popReadyQueues(baseTime.Add(offset), admission, 10) {
		actual = append(actual, q.key)
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("popped keys=%v at offset=%s and usage=%+v, expected %v", actual, offset, getTotalUsage(admission), expected)
	}
}

func TestPopReadyQueues_MixedDueTimes_ReturnsByPriorityThenFIFO(t *testing.T) {
	s := &scheduler{}
	addQueue(s, 1, 0, timingOut)
	second := addQueue(s, 2, 0, responding)
	addQueue(s, 3, 0, responding)
	addQueue(s, 4, 3*time.Second, responding)
	addQueue(s, 5, 2*time.Second, responding)
	s.removeQueue(addQueue(s, 6, time.Second, responding))
	s.scheduleQueue(second, baseTime) // keeps its position

	busy := newAdmissionController(maxSockets)
	busy.sockets.all.AddUsage(0, maxSockets/2)
	assertPoppedKeys(t, s, 0, busy, 2, 3)
	assertPoppedKeys(t, s, 0, busy)
	testutil.AssertEqual(t, "idle time without capacity", s.computeIdleTime(baseTime, time.Minute), 2*time.Second)
	assertPoppedKeys(t, s, 3*time.Second, newAdmissionController(maxSockets), 5, 4, 1)
}

func TestPopReadyQueues_PayloadDenied_WaitsUntilItFits(t *testing.T) {
	s, admission := &scheduler{}, newAdmissionController(maxSockets)
	admission.acquirePayload(0, maxLargePayloadBytes)
	q := addQueue(s, 7, 0, responding)
	q.checkAdmission(admission, 0, 1<<20)
	s.scheduleQueue(q, baseTime)
	addQueue(s, 8, 0, timingOut)
	assertPoppedKeys(t, s, 0, admission, 8)
	assertPoppedKeys(t, s, 0, newAdmissionController(maxSockets), 7)
}

func TestPopReadyQueues_OneTenantHasMoreThanOneBatch_AlternatesTenants(t *testing.T) {
	s, admission := &scheduler{}, newAdmissionController(maxSockets)
	for key := range domain.DestinationKey(20) {
		addQueue(s, key, 0, responding)
	}
	for _, key := range []domain.DestinationKey{100, 101} {
		q := addQueue(s, key, 0, timingOut)
		q.tenant = quietTenant
		s.scheduleQueue(q, baseTime)
	}
	assertPoppedKeys(t, s, 0, admission, 0, 100, 1, 101, 2, 3, 4, 5, 6, 7)
	testutil.AssertEqual(t, "idle time with remaining queues", s.computeIdleTime(baseTime, time.Minute), 0)
	testutil.AssertEqual(t, "usage", getTotalUsage(admission), totalUsage{})
}
