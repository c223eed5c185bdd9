package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/condition"
	"github.com/tidings/tidings/internal/engine/routing"
	"github.com/tidings/tidings/internal/store"
)

// A PublishRequest is the atomic unit of a group commit: events or condition changes, and an optional idempotency record.
type PublishRequest struct {
	Events         []*PendingEvent
	Changes        []*ConditionChange
	IdempotencyKey *store.IdempotencyKey
	// ExpectedTenant, if not nil, is the only tenant of the request, which fails with ErrTenantChanged unless it matches.
	ExpectedTenant *TenantIdentity

	// Set by the committer.
	Outcome Outcome
	Err     error

	cost, tag int             // see prepareRequest and fairOrder
	shareKey  string          // the tenant, or "" if there are several
	previous  *PublishRequest // in the same call of PublishRequests
	group     *commitGroup    // nil until it is dequeued
	done      *sync.WaitGroup
}

// An Outcome is the result of a PublishRequest. It is stored as JSON in idempotency records.
type Outcome struct {
	Receipts    []tidings.Receipt    `json:"receipts,omitempty"`
	Transitions []tidings.Transition `json:"transitions,omitempty"`
	// IsRepeated is set if the outcome is that of an earlier request with the same idempotency key.
	IsRepeated bool `json:"-"`
}

// A PendingEvent is a validated event that is not stored yet.
type PendingEvent struct {
	domain.Event
	Subjects [][]byte // from Store.HashSubject
	// HasClientID is set if the publisher chose the id, which may therefore exist already.
	HasClientID bool

	filterMatch *routing.FilterMatch
	// PublishedOrderingKey becomes Event.OrderingKey if one of the tenant's destinations can use it.
	PublishedOrderingKey string
}

// A ConditionChange is an update to one key of a condition kind.
type ConditionChange struct {
	Tenant      string
	Kind        *condition.Kind
	Key         string
	IsAlert     bool // the condition is an account alert
	Traceparent string
	// Subjects are the subject hashes that the change adds. They are looked up once for the whole group.
	Subjects [][]byte
	// Data is the data that a publisher sent with the change, if any.
	Data []byte
	// IsFromAlertmanager is set if the server built Data from an Alertmanager alert.
	IsFromAlertmanager bool
	// RequiresExistingTenant is set for changes made by the server, which must not recreate a deleted tenant.
	RequiresExistingTenant bool
	// Decide computes the transition. It is called with the tenant locked, possibly more than once.
	Decide func(condition.State, time.Time) condition.Transition

	filterMatch *routing.FilterMatch
}

// An IDConflictError means that Events[Index] has the id of an event with another type, data, subjects, classification or ordering key.
type IDConflictError struct{ Index int }

func (e *IDConflictError) Error() string {
	return fmt.Sprintf("the id of the event at index %d belongs to another event", e.Index)
}

func (r *PublishRequest) countEvents() int { return max(1, len(r.Events)+len(r.Changes)) }

func (r *PublishRequest) isLarge() bool { return r.cost > maxGroupCost }

// hasTenant reports whether isMatch accepts any tenant that r writes to.
func (r *PublishRequest) hasTenant(isMatch func(tenant string) bool) bool {
	return slices.ContainsFunc(r.Events, func(event *PendingEvent) bool { return isMatch(event.Tenant) }) ||
		slices.ContainsFunc(r.Changes, func(change *ConditionChange) bool { return isMatch(change.Tenant) }) ||
		(r.IdempotencyKey != nil && isMatch(r.IdempotencyKey.Tenant))
}

// visitTenants calls visit at least once for each tenant that r writes to.
func (r *PublishRequest) visitTenants(visit func(tenant string)) {
	r.hasTenant(func(tenant string) bool {
		visit(tenant)
		return false
	})
}

func (r *PublishRequest) collectTenants(tenants tenantSet) {
	r.visitTenants(func(tenant string) { tenants[tenant] = true })
}

// completeRequests releases the callers that wait for requests. A non-nil err replaces each request's own error.
func completeRequests(requests []*PublishRequest, err error) {
	for _, r := range requests {
		if err != nil {
			r.Err = cmp.Or(r.getInheritedError(), err)
		}
		r.done.Done()
	}
}

// getInheritedError returns the error of the previous request in the call, if no later one may be stored after it.
// It takes precedence over a permanent error of r, so that it also reaches the request after r.
func (r *PublishRequest) getInheritedError() error {
	if r.previous != nil && (errors.Is(r.previous.Err, store.ErrUnavailable) || errors.Is(r.previous.Err, errNeedsFilterMatches)) {
		return r.previous.Err
	}
	return nil
}
