package dispatch

import (
	"container/list"

	"github.com/tidings/tidings/internal/domain"
)

// A tenantQueues holds the queues of one tenant that are due, in a FIFO list for each payload class and priority.
type tenantQueues struct {
	lists       [2 * priorityCount]list.List // lower indexes are read first
	queueCount  int
	ringElement *list.Element // nil if queueCount is 0
}

func (t *tenantQueues) getList(cost attemptCost) *list.List {
	if isLargePayload(cost.payloadSize) {
		return &t.lists[priorityCount+cost.priority]
	}
	return &t.lists[cost.priority]
}

// findAdmissibleQueue returns nil if the tenant has no share left for the first queue of any list.
func (t *tenantQueues) findAdmissibleQueue(admission *admissionController) *destinationQueue {
	for i := range t.lists {
		if front := t.lists[i].Front(); front != nil {
			if q := front.Value.(*destinationQueue); admission.canAdmit(q.getNextCost()) {
				return q
			}
		}
	}
	return nil
}

// readyQueues holds the queues that are due, and serves their tenants round-robin.
type readyQueues struct {
	byTenant map[domain.TenantKey]*tenantQueues
	ring     list.List // of the tenants that have a queue; the least recently served is first
}

// A readyPosition is the position of a queue in readyQueues. Its zero value means that the queue is not there.
type readyPosition struct {
	tenant  *tenantQueues
	list    *list.List
	element *list.Element
}

// addQueue keeps the position of q if it is already in the right list.
func (r *readyQueues) addQueue(q *destinationQueue) {
	tenant := r.byTenant[q.tenant]
	if tenant == nil {
		if r.byTenant == nil {
			r.byTenant = map[domain.TenantKey]*tenantQueues{}
		}
		tenant = &tenantQueues{}
		r.byTenant[q.tenant] = tenant
	}
	queueList := tenant.getList(q.getNextCost())
	if q.scheduleEntry.ready.list == queueList {
		return
	}
	r.removeQueue(q)
	q.scheduleEntry.ready = readyPosition{tenant, queueList, queueList.PushBack(q)}
	if tenant.queueCount++; tenant.queueCount == 1 {
		tenant.ringElement = r.ring.PushBack(tenant)
	}
}

func (r *readyQueues) removeQueue(q *destinationQueue) {
	position := q.scheduleEntry.ready
	if position.list == nil {
		return
	}
	q.scheduleEntry.ready = readyPosition{}
	position.list.Remove(position.element)
	if position.tenant.queueCount--; position.tenant.queueCount == 0 {
		r.ring.Remove(position.tenant.ringElement)
		position.tenant.ringElement = nil
	}
}

// popQueues removes and returns up to limit queues that could each start one attempt, one for each tenant in turn.
func (r *readyQueues) popQueues(admission *admissionController, limit int) (queues []*destinationQueue) {
	// A tenant that is served moves to the back, where this loop meets it again. One that is blocked is passed once.
	for element := r.ring.Front(); element != nil && len(queues) < limit && admission.hasFreeSocket(); {
		tenant, next := element.Value.(*tenantQueues), element.Next()
		if q := tenant.findAdmissibleQueue(admission); q != nil {
			r.ring.MoveToBack(element)
			r.removeQueue(q)
			queues = append(queues, q)
			admission.sockets.all.AddUsage(q.tenant, 1)
			if next == nil {
				next = tenant.ringElement
			}
		}
		element = next
	}
	for _, q := range queues {
		admission.sockets.all.RemoveUsage(q.tenant, 1)
	}
	return queues
}

func (r *readyQueues) removeEmptyTenants() {
	for key, tenant := range r.byTenant {
		if tenant.queueCount == 0 {
			delete(r.byTenant, key)
		}
	}
}
