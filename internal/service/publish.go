package service

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/ingest"
	"github.com/tidings/tidings/internal/platform/fairshare"
	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/store"
)

const (
	maxBatchEvents       = 1000
	maxNoveltyDimensions = 20
)

// PublishEvent stores one event, whose data must be valid JSON.
func (s *Service) PublishEvent(caller auth.Caller, event tidings.Event) (tidings.Receipt, error) {
	receipts, err := s.publishAtomically(caller, "", []tidings.Event{event})
	if err != nil {
		return tidings.Receipt{}, err
	}
	return receipts[0], nil
}

// PublishBatch atomically stores events, whose data must be valid JSON.
func (s *Service) PublishBatch(caller auth.Caller, batch tidings.Batch) ([]tidings.Receipt, error) {
	return s.publishAtomically(caller, "events", batch.Events)
}

// publishAtomically stores all of events or none. For listName, see prefixItemField.
func (s *Service) publishAtomically(caller auth.Caller, listName string, events []tidings.Event) (_ []tidings.Receipt, err error) {
	if err := caller.RequirePermission(auth.PublishEvents); err != nil {
		return nil, err
	}
	if len(events) == 0 || len(events) > maxBatchEvents {
		return nil, domain.NewValidationError("events", "must be between 1 and %d events", maxBatchEvents)
	}
	traceparent, endSpan := s.sender.Tracer.StartPublishSpan(caller.Traceparent)
	defer func() { endSpan(mapKnownError(err)) }()
	request := &ingest.PublishRequest{Events: make([]*ingest.PendingEvent, len(events))}
	for i, event := range events {
		pending, err := s.buildPendingEvent(caller, event)
		if err != nil {
			return nil, prefixItemField(listName, i, err)
		}
		pending.Traceparent = traceparent
		request.Events[i] = pending
	}
	request.IdempotencyKey = s.store.NewIdempotencyKey(selectIdempotencyTenant(caller, request.Events), caller.Idempotency)
	if err := s.enforcePublishRate(request); err != nil {
		return nil, err
	}
	s.committer.PublishRequests(request)
	return request.Outcome.Receipts, convertPublishError(listName, request)
}

// selectIdempotencyTenant returns the tenant of events if they all have the same, so that an idempotency key
// has one scope whether the query or the body names the tenant.
func selectIdempotencyTenant(caller auth.Caller, events []*ingest.PendingEvent) string {
	for _, event := range events[1:] {
		if event.Tenant != events[0].Tenant {
			return caller.Tenant
		}
	}
	return events[0].Tenant
}

// convertPublishError returns request.Err, as a problem that names the event if the committer rejected one.
func convertPublishError(listName string, request *ingest.PublishRequest) error {
	if conflict, ok := errors.AsType[*ingest.IDConflictError](request.Err); ok {
		return prefixItemField(listName, conflict.Index, domain.NewFieldProblem(tidings.CodeConflict, "id",
			"belongs to an event with another type, data, subjects, channels, classification or orderingKey: give each event its own id"))
	}
	if deleted, ok := errors.AsType[*store.DeletedTenantError](request.Err); ok {
		for i, event := range request.Events {
			if event.Tenant == deleted.Name {
				return prefixItemField(listName, i, newDeletedTenantProblem(deleted.Name))
			}
		}
	}
	return convertDataLossError(listName, request.Err)
}

// PublishEach validates and stores events in order, each independently, and returns one result per event.
// It is for sources: the data need not be valid JSON, and no rate limit applies.
func (s *Service) PublishEach(_ context.Context, caller auth.Caller, events []tidings.Event) []error {
	if err := caller.RequirePermission(auth.PublishEvents); err != nil {
		return slices.Repeat([]error{err}, len(events))
	}
	errs := make([]error, len(events))
	var requests []*ingest.PublishRequest
	var eventIndexes []int
	for i, event := range events {
		pending, err := s.buildSourceEvent(caller, event)
		if _, isExhausted := errors.AsType[*fairshare.ExhaustedError](err); isExhausted {
			copy(errs[i:], slices.Repeat([]error{err}, len(events)-i)) // later events must not overtake the retry
			break
		}
		if err != nil {
			errs[i] = err
			continue
		}
		requests = append(requests, &ingest.PublishRequest{Events: []*ingest.PendingEvent{pending}})
		eventIndexes = append(eventIndexes, i)
	}
	s.committer.PublishRequests(requests...)
	for i, request := range requests {
		errs[eventIndexes[i]] = convertPublishError("", request)
	}
	return errs
}

// buildSourceEvent is buildPendingEvent for an event that has not passed through the API's request decoder.
func (s *Service) buildSourceEvent(caller auth.Caller, event tidings.Event) (*ingest.PendingEvent, error) {
	if err := tenantNameRule.validateRequired("tenant", event.Tenant); err != nil {
		return nil, err
	}
	event.Data = bytes.TrimSpace(event.Data)
	if !rawjson.IsValid(event.Data) {
		return nil, domain.NewValidationError("data", "must be valid JSON, with no duplicate name in an object")
	}
	return s.buildPendingEvent(caller, event)
}

func (s *Service) buildPendingEvent(caller auth.Caller, event tidings.Event) (*ingest.PendingEvent, error) {
	caller, err := ScopeToTenant(caller, event.Tenant)
	if err != nil {
		return nil, err
	}
	if err := requirePublishableTenant(caller); err != nil {
		return nil, err
	}
	if err := s.validateEventMetadata(event); err != nil {
		return nil, err
	}
	subjects, err := s.hashSubjects(event.Subjects)
	if err != nil {
		return nil, err
	}
	novelty, err := parseNoveltyDimensions(event.Novelty)
	if err != nil {
		return nil, err
	}
	if err := s.validateData(event.Data); err != nil {
		return nil, err
	}
	if err := s.validateSchema(caller.Tenant, event.Type, event.Data); err != nil {
		return nil, err
	}
	pending := &ingest.PendingEvent{Subjects: subjects, HasClientID: event.ID != "", PublishedOrderingKey: event.OrderingKey,
		Tenant: caller.Tenant, ID: event.ID, Type: event.Type, OccurredAt: truncateToMicrosecond(event.OccurredAt),
		OrderingHash: domain.HashOrderingKey(event.OrderingKey), Channels: domain.NewChannelSet(event.Channels), Novelty: novelty, Data: event.Data}
	if !pending.HasClientID {
		pending.ID = domain.NewID()
	}
	if event.Classification == tidings.Baseline {
		pending.Class = domain.ClassBaseline
	}
	return pending, nil
}

func requirePublishableTenant(caller auth.Caller) error {
	if caller.Tenant == tidings.OperatorTenant {
		return domain.NewValidationError("tenant", "%s is reserved for the operator's account alerts: use another name", caller.Tenant)
	}
	return caller.RequireTenant()
}

func (s *Service) validateEventMetadata(event tidings.Event) error {
	if strings.HasPrefix(event.Type, domain.AlertPrefix) {
		return domain.NewValidationError("type", "names that start with %s are reserved for account alerts", domain.AlertPrefix)
	}
	if event.Type == "" {
		return domain.NewValidationError("type", "is required: specify a dotted name such as order.created")
	}
	if err := validateOptionalTypeName(event.Type); err != nil {
		return err
	}
	if err := eventIDRule.validateOptional("id", event.ID); err != nil {
		return err
	}
	if err := s.validateOccurredAt(event.OccurredAt); err != nil {
		return err
	}
	if err := validateClassification(event.Classification); err != nil {
		return err
	}
	if err := validateChannels(event.Channels); err != nil {
		return err
	}
	return validateText("orderingKey", event.OrderingKey)
}

// parseNoveltyDimensions validates the entries of novelty, and returns them sorted by name.
func parseNoveltyDimensions(novelty map[string]string) ([]profile.NoveltyDimension, error) {
	if len(novelty) == 0 {
		return nil, nil
	}
	if len(novelty) > maxNoveltyDimensions {
		return nil, domain.NewValidationError("novelty", "must have at most %d entries", maxNoveltyDimensions)
	}
	var dimensions []profile.NoveltyDimension
	for _, name := range slices.Sorted(maps.Keys(novelty)) {
		if err := validateRequiredText("novelty", name); err != nil {
			return nil, err
		}
		if err := validateRequiredText("novelty."+name, novelty[name]); err != nil {
			return nil, err
		}
		dimensions = append(dimensions, profile.NoveltyDimension{Name: name, Value: novelty[name]})
	}
	return dimensions, nil
}
