package dispatch

import (
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/fairshare"
)

// The capacities of the node. One tenant can hold three quarters of each.
const (
	maxSockets = 5120
	// Payloads of up to smallPayloadSize have their own capacity, so that larger ones never block them.
	smallPayloadSize     = 16 << 10
	maxSmallPayloadBytes = 64 << 20
	maxLargePayloadBytes = 144 << 20
	// maxReadBytes bounds the large payloads of one read batch, and so the time that the next batch waits for it.
	maxReadBytes = 16 << 20
)

// An admissionPriority determines the fraction of its tenant's share up to which an attempt may start,
// so that a tenant's slow or hung destinations do not block its own others.
type admissionPriority int

const (
	priorityRespondingFirst      admissionPriority = iota // the only attempt of a responding destination
	priorityUnknownFirst                                  // the only attempt of a destination of unknown responsiveness
	priorityRespondingAdditional                          // further attempts of a responding destination
	priorityLowest                                        // all other attempts

	priorityCount = iota
)

var shareSixteenths = [priorityCount]int{16, 15, 13, 9}

type tenantLedger = fairshare.Ledger[domain.TenantKey]

// A sharedResource is one capacity of the node, divided among tenants.
type sharedResource struct {
	all *tenantLedger
	// lowestPriority also holds the attempts of priorityLowest, which hung destinations of any number of tenants can fill, but not exceed.
	lowestPriority *tenantLedger
}

func newSharedResource(capacity int) sharedResource {
	return sharedResource{
		all:            fairshare.NewLedger[domain.TenantKey](capacity),
		lowestPriority: fairshare.NewLedger[domain.TenantKey](capacity * shareSixteenths[priorityLowest] / 16),
	}
}

func (r sharedResource) canAcquire(tenant domain.TenantKey, priority admissionPriority, amount int) bool {
	if priority == priorityLowest && !r.lowestPriority.CanAcquire(tenant, amount) {
		return false
	}
	usage := r.all.GetUsage(tenant)
	if usage == 0 {
		return r.all.CanAcquire(tenant, amount)
	}
	return 16*(usage+amount) <= shareSixteenths[priority]*(usage+r.all.GetHeadroom(tenant))
}

// An attemptCost is what an attempt asks of the node.
type attemptCost struct {
	tenant      domain.TenantKey
	priority    admissionPriority
	payloadSize int
}

// plannedUsage is reserved for the jobs that a read is loading.
type plannedUsage struct{ sockets, smallBytes, largeBytes int }

// An admissionController accounts the sockets and payload bytes of the node to tenants.
// A job holds a socket until its attempt ends, and its payload until its result is committed.
type admissionController struct {
	sockets, smallPayloads, largePayloads sharedResource
	readBytes                             *tenantLedger
	inFlightCount                         int
}

func newAdmissionController(socketLimit int) *admissionController {
	return &admissionController{
		sockets:       newSharedResource(min(socketLimit, maxSockets)),
		smallPayloads: newSharedResource(maxSmallPayloadBytes),
		largePayloads: newSharedResource(maxLargePayloadBytes),
		readBytes:     fairshare.NewLedger[domain.TenantKey](maxReadBytes),
	}
}

func isLargePayload(size int) bool { return size > smallPayloadSize }

func (a *admissionController) getPayloadResource(size int) sharedResource {
	if isLargePayload(size) {
		return a.largePayloads
	}
	return a.smallPayloads
}

func (a *admissionController) hasFreeSocket() bool {
	return a.sockets.all.GetTotalUsage() < a.sockets.all.GetCapacity()
}

func (a *admissionController) canAdmit(cost attemptCost) bool {
	return a.sockets.canAcquire(cost.tenant, cost.priority, 1) &&
		a.getPayloadResource(cost.payloadSize).canAcquire(cost.tenant, cost.priority, cost.payloadSize)
}

func (a *admissionController) beginAttempt(cost attemptCost) { a.addAttempts(cost, 1) }

func (a *admissionController) endAttempt(cost attemptCost) { a.addAttempts(cost, -1) }

func (a *admissionController) addAttempts(cost attemptCost, count int) {
	a.inFlightCount += count
	a.sockets.all.AddUsage(cost.tenant, count)
	if cost.priority == priorityLowest {
		a.sockets.lowestPriority.AddUsage(cost.tenant, count)
		a.getPayloadResource(cost.payloadSize).lowestPriority.AddUsage(cost.tenant, count*cost.payloadSize)
	}
}

func (a *admissionController) acquirePayload(tenant domain.TenantKey, size int) {
	a.getPayloadResource(size).all.AddUsage(tenant, size)
}

func (a *admissionController) releasePayload(tenant domain.TenantKey, size int) {
	a.getPayloadResource(size).all.RemoveUsage(tenant, size)
}

// canRead reports whether the read batch in flight may load another payload for tenant.
func (a *admissionController) canRead(tenant domain.TenantKey, size int) bool {
	return !isLargePayload(size) || a.readBytes.CanAcquire(tenant, size)
}

// reservePlanned adds one job to planned.
func (a *admissionController) reservePlanned(tenant domain.TenantKey, size int, planned *plannedUsage) {
	a.sockets.all.AddUsage(tenant, 1)
	a.acquirePayload(tenant, size)
	planned.sockets++
	if isLargePayload(size) {
		a.readBytes.AddUsage(tenant, size)
		planned.largeBytes += size
	} else {
		planned.smallBytes += size
	}
}

func (a *admissionController) releasePlanned(tenant domain.TenantKey, planned *plannedUsage) {
	if planned.sockets == 0 {
		return
	}
	a.sockets.all.RemoveUsage(tenant, planned.sockets)
	a.smallPayloads.all.RemoveUsage(tenant, planned.smallBytes)
	a.largePayloads.all.RemoveUsage(tenant, planned.largeBytes)
	a.readBytes.RemoveUsage(tenant, planned.largeBytes)
	*planned = plannedUsage{}
}
