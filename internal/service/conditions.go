package service

import (
	"cmp"
	"errors"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/condition"
	"github.com/tidings/tidings/internal/engine/ingest"
	"github.com/tidings/tidings/internal/platform/rawjson"
)

// A ConditionUpdate reports a condition if Report is not nil, and otherwise closes it.
type ConditionUpdate struct {
	Kind, Key string
	Report    *tidings.Report
	Closing   tidings.Closing

	isFromAlertmanager bool
}

// ApplyConditionUpdate applies one update, whose data must be valid JSON.
func (s *Service) ApplyConditionUpdate(caller auth.Caller, update ConditionUpdate) (tidings.Transition, error) {
	transitions, err := s.ApplyConditionUpdates(caller, "", []ConditionUpdate{update})
	if err != nil {
		return tidings.Transition{}, err
	}
	return transitions[0], nil
}

// ApplyConditionUpdates applies updates atomically. The field of a problem is prefixed with listName and the index of the update.
func (s *Service) ApplyConditionUpdates(caller auth.Caller, listName string, updates []ConditionUpdate) (_ []tidings.Transition, err error) {
	if err := caller.RequirePermission(auth.PublishEvents); err != nil {
		return nil, err
	}
	if err := requirePublishableTenant(caller); err != nil {
		return nil, err
	}
	traceparent, endSpan := s.sender.Tracer.StartPublishSpan(caller.Traceparent)
	defer func() { endSpan(mapKnownError(err)) }()
	request := &ingest.PublishRequest{IdempotencyKey: s.store.NewIdempotencyKey(caller.Tenant, caller.Idempotency)}
	for i, update := range updates {
		change, err := s.buildConditionChange(caller.Tenant, update)
		if err != nil {
			return nil, prefixItemField(listName, i, err)
		}
		change.Tenant, change.Traceparent, change.IsFromAlertmanager = caller.Tenant, traceparent, update.isFromAlertmanager
		request.Changes = append(request.Changes, change)
	}
	if err := s.enforcePublishRate(request); err != nil {
		return nil, err
	}
	s.committer.PublishRequests(request)
	if conflict, ok := errors.AsType[*ingest.SubjectConflictError](request.Err); ok {
		return nil, prefixItemField(listName, conflict.Index, domain.NewFieldProblem(tidings.CodeConflict, "subjects",
			"has a subject that the open condition's latest event lacks, so an erasure would not find that event: "+
				"add a subject only in a report that opens the condition or changes a watched member"))
	}
	return request.Outcome.Transitions, convertDataLossError(listName, request.Err)
}

func (s *Service) buildConditionChange(tenant string, update ConditionUpdate) (*ingest.ConditionChange, error) {
	kind, ok := s.catalog.GetConditionKind(update.Kind)
	if !ok {
		return nil, domain.NewFieldProblem(tidings.CodeNotFound, "kind", "the catalog has no such condition kind")
	}
	if err := validateRequiredText("key", update.Key); err != nil {
		return nil, err
	}
	if update.Report != nil {
		return s.buildReportChange(tenant, kind, update.Key, *update.Report)
	}
	return s.buildCloseChange(kind, update.Key, update.Closing)
}

func (s *Service) buildReportChange(tenant string, kind *condition.Kind, key string, input tidings.Report) (*ingest.ConditionChange, error) {
	subjects, err := s.hashSubjects(input.Subjects)
	if err != nil {
		return nil, err
	}
	if err := s.validateReport(tenant, kind, input); err != nil {
		return nil, err
	}
	report := condition.Report{
		ID: cmp.Or(input.ID, kind.NewID()), OccurredAt: truncateToMicrosecond(input.OccurredAt), ExpiresAt: truncateToMicrosecond(input.ExpiresAt),
		IsBaseline: input.Classification == tidings.Baseline, Subjects: subjects, Data: input.Data,
	}
	decide := func(state condition.State, now time.Time) condition.Transition {
		return kind.ApplyReport(state, report, now)
	}
	return &ingest.ConditionChange{Kind: kind, Key: key, Subjects: subjects, Data: input.Data, Decide: decide}, nil
}

func (s *Service) validateReport(tenant string, kind *condition.Kind, report tidings.Report) error {
	if err := eventIDRule.validateOptional("id", report.ID); err != nil {
		return err
	}
	if err := s.validateOccurredAt(report.OccurredAt); err != nil {
		return err
	}
	if err := validateTime("expiresAt", report.ExpiresAt); err != nil {
		return err
	}
	if err := validateClassification(report.Classification); err != nil {
		return err
	}
	if err := s.validateConditionData(report.Data); err != nil {
		return err
	}
	if !report.ExpiresAt.IsZero() && !report.ExpiresAt.After(cmp.Or(report.OccurredAt, s.GetTime())) {
		return domain.NewValidationError("expiresAt", "must be after occurredAt, which defaults to now")
	}
	if err := kind.ValidateReport(condition.ParseObject(report.Data)); err != nil {
		return convertConditionDataError(err)
	}
	return s.validateSchema(tenant, kind.Open.Type, kind.BuildReportData(report.Data))
}

// buildCloseChange does not validate against the schema, because previously accepted data must not prevent a close.
func (s *Service) buildCloseChange(kind *condition.Kind, key string, closing tidings.Closing) (*ingest.ConditionChange, error) {
	var data rawjson.Object
	if len(closing.Data) > 0 && string(closing.Data) != "null" {
		if err := s.validateConditionData(closing.Data); err != nil {
			return nil, err
		}
		data = condition.ParseObject(closing.Data)
	}
	if err := s.validateOccurredAt(closing.OccurredAt); err != nil {
		return nil, err
	}
	if err := kind.ValidateClose(data); err != nil {
		return nil, convertConditionDataError(err)
	}
	decide := func(state condition.State, now time.Time) condition.Transition {
		return kind.ApplyClose(state, data, truncateToMicrosecond(closing.OccurredAt), now)
	}
	return &ingest.ConditionChange{Kind: kind, Key: key, Data: closing.Data, Decide: decide}, nil
}

func convertConditionDataError(err error) error {
	if dataErr, ok := errors.AsType[*condition.InvalidDataError](err); ok {
		return domain.NewValidationError("data."+dataErr.Member, "%s", dataErr.Message)
	}
	return err
}
