package service

import (
	"context"
	"errors"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/ingest"
)

// A UniqueEvent is an event whose id the server derives from its alias, or else generates. Its Tenant and ID are not used.
type UniqueEvent struct {
	tidings.Event
	// Alias, if not empty, must be unique among the tenant's events: a repeat is a conflict, even with the same content.
	Alias              string
	DataRetentionHours int
	// BuildID returns a random id if alias is empty, and otherwise one that depends only on its arguments.
	BuildID func(tenant, alias string) string
}

// PublishEvent stores event for the tenant that has reference as its alias or name, and returns the stored event.
// If the request repeats an idempotency key, that is the event of the first request.
func (d *TenantDirectory) PublishEvent(ctx context.Context, caller auth.Caller, reference string, event UniqueEvent) (*domain.Event, error) {
	if err := caller.RequirePermission(auth.PublishEvents); err != nil {
		return nil, err
	}
	if identity := d.getCachedIdentity(caller, reference); identity != nil {
		stored, err := d.service.publishUniqueEvent(ctx, caller, identity, event)
		if !errors.Is(err, ingest.ErrTenantChanged) {
			return stored, err
		}
	}
	identity, err := d.loadIdentity(ctx, caller, reference)
	d.cacheIdentity(reference, identity)
	if err != nil {
		return nil, err
	}
	stored, err := d.service.publishUniqueEvent(ctx, caller, identity, event)
	if errors.Is(err, ingest.ErrTenantChanged) {
		return nil, domain.NewProblem(tidings.CodeUnavailable, "the tenant changed during the request: try again")
	}
	return stored, err
}

func (s *Service) publishUniqueEvent(ctx context.Context, caller auth.Caller, tenant *ingest.TenantIdentity, event UniqueEvent) (_ *domain.Event, err error) {
	traceparent, endSpan := s.sender.Tracer.StartPublishSpan(caller.Traceparent)
	defer func() { endSpan(mapKnownError(err)) }()
	caller.Tenant, event.Tenant, event.ID = tenant.Name, "", event.BuildID(tenant.Name, event.Alias)
	pending, err := s.buildPendingEvent(caller, event.Event)
	if err != nil {
		return nil, err
	}
	pending.Traceparent, pending.HasClientID = traceparent, event.Alias != ""
	pending.Alias, pending.DataRetentionHours = event.Alias, event.DataRetentionHours
	request := &ingest.PublishRequest{Events: []*ingest.PendingEvent{pending}, ExpectedTenant: tenant,
		IdempotencyKey: s.store.NewIdempotencyKey(tenant.Name, caller.Idempotency)}
	if err := s.enforcePublishRate(request); err != nil {
		return nil, err
	}
	s.committer.PublishRequests(request)
	_, isConflict := errors.AsType[*ingest.IDConflictError](request.Err)
	switch {
	case isConflict || (request.Err == nil && request.Outcome.Receipts[0].Duplicate):
		return nil, domain.NewFieldProblem(tidings.CodeConflict, "id", "belongs to another event")
	case request.Err != nil:
		return nil, convertPublishError("", request)
	case request.Outcome.IsRepeated:
		first, err := s.newReader(ctx, caller).GetEvent(tenant.Name, request.Outcome.Receipts[0].ID)
		return first.Event, err
	}
	return &pending.Event, nil
}
