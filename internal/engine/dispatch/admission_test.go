package dispatch

import (
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

const (
	noisyTenant domain.TenantKey = -1
	quietTenant domain.TenantKey = -2
)

var testPayloadSizes = []int{100, smallPayloadSize, smallPayloadSize + 1, 1 << 20}

type totalUsage struct{ sockets, bytes, inFlightCount int }

func getTotalUsage(a *admissionController) totalUsage {
	return totalUsage{a.sockets.all.GetTotalUsage(), a.smallPayloads.all.GetTotalUsage() + a.largePayloads.all.GetTotalUsage(), a.inFlightCount}
}

// exhaustShare starts attempts until the next one is not admitted, and returns their count.
func exhaustShare(a *admissionController, cost attemptCost) (attemptCount int) {
	for ; a.canAdmit(cost); attemptCount++ {
		a.beginAttempt(cost)
		a.acquirePayload(cost.tenant, cost.payloadSize)
	}
	return attemptCount
}

func TestCanAdmit_OneTenantExhaustsEachPriority_AdmitsHigherPrioritiesAndOtherTenants(t *testing.T) {
	for _, size := range testPayloadSizes {
		a := newAdmissionController(maxSockets)
		for priority := priorityLowest; priority >= 0; priority-- {
			if exhaustShare(a, attemptCost{noisyTenant, priority, size}) == 0 {
				t.Errorf("payloadSize=%d: lower priorities of its tenant deny priority=%d", size, priority)
			}
		}
		for priority := priorityLowest; priority >= 0; priority-- {
			if exhaustShare(a, attemptCost{quietTenant, priority, size}) == 0 {
				t.Errorf("payloadSize=%d: usage=%+v of another tenant denies priority=%d", size, getTotalUsage(a), priority)
			}
		}
		if usage := getTotalUsage(a); usage.sockets > maxSockets || usage.bytes > maxLargePayloadBytes {
			t.Errorf("payloadSize=%d: usage=%+v exceeds the capacity", size, usage)
		}
	}
}

func TestCanAdmit_SoleTenant_UsesIdleCapacity(t *testing.T) {
	for priority, minCount := range map[admissionPriority]int{priorityLowest: 2048, priorityRespondingAdditional: 3072, priorityUnknownFirst: 3584} {
		if actual := exhaustShare(newAdmissionController(maxSockets), attemptCost{noisyTenant, priority, 1000}); actual < minCount {
			t.Errorf("priority=%d: attemptCount=%d, expected at least %d", priority, actual, minCount)
		}
	}
}

func TestCanAdmit_ThousandsOfTenantsTimeOut_AdmitsRespondingDestinations(t *testing.T) {
	for _, size := range testPayloadSizes {
		a := newAdmissionController(maxSockets)
		for tenant := range domain.TenantKey(2 * maxSockets) {
			exhaustShare(a, attemptCost{tenant, priorityLowest, size})
		}
		if actual := exhaustShare(a, attemptCost{quietTenant, priorityRespondingAdditional, size}); actual < 32 {
			t.Errorf("payloadSize=%d: attemptCount=%d, expected at least the default maxInFlight", size, actual)
		}
	}
}

func TestCanAdmit_ThousandsOfSlowTenants_AdmitsAll(t *testing.T) {
	a := newAdmissionController(maxSockets)
	for i := range domain.TenantKey(5000) {
		cost := attemptCost{i % 2500, priorityRespondingAdditional, 1000}
		if !a.canAdmit(cost) {
			t.Fatalf("attempt %d is denied at usage=%+v", i, getTotalUsage(a))
		}
		a.beginAttempt(cost)
	}
}

func TestCanRead_OneTenantFillsBatch_AdmitsAnotherAndReleasesAll(t *testing.T) {
	a := newAdmissionController(maxSockets)
	var planned plannedUsage
	for a.canRead(noisyTenant, 1<<20) {
		a.reservePlanned(noisyTenant, 1<<20, &planned)
	}
	testutil.AssertEqual(t, "planned bytes", planned.largeBytes, maxReadBytes*3/4)
	testutil.AssertEqual(t, "another tenant can read", a.canRead(quietTenant, 1<<20), true)
	a.releasePlanned(noisyTenant, &planned)
	testutil.AssertEqual(t, "usage", getTotalUsage(a), totalUsage{})
	testutil.AssertEqual(t, "read bytes", a.readBytes.GetTotalUsage(), 0)
}

func TestDispatch_TenantHasMoreHungDestinationsThanSockets_StartsAnotherTenantAtOnce(t *testing.T) {
	const socketLimit, hungCount = 64, 300
	runWithSocketLimit(t, socketLimit, func(h *harness) {
		enqueueOnNewDestination := func(tenant domain.TenantKey, key domain.DestinationKey) {
			h.storage.runLocked(func() {
				h.storage.destinations[key] = &domain.Destination{Key: key, TenantKey: tenant, Revision: 1, State: tidings.Active}
			})
			h.enqueueDeliveries(key, domain.Seq(key))
		}
		for i := range domain.DestinationKey(hungCount) {
			enqueueOnNewDestination(noisyTenant, 1000+i)
		}
		testutil.AssertEqual(t, "attempts of the first tenant", len(h.sender.listAttempts()), socketLimit*3/4*15/16)
		enqueueOnNewDestination(quietTenant, 1)
		h.completeAttempt(1, 0)

		readCount := len(h.listCalls(readOperations...))
		h.advanceTime(10 * time.Second)
		testutil.AssertEqual(t, "reads while the share is exhausted", len(h.listCalls(readOperations...)), readCount)
		for i := range domain.Seq(hungCount) {
			h.completeAttempt(1000+i, 0)
		}
		testutil.AssertEqual(t, "usage", getTotalUsage(h.dispatcher.admission), totalUsage{})
	})
}
