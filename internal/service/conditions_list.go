package service

import (
	"context"
	"slices"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// ListConditions lists the open conditions as public events.
func (s *Service) ListConditions(ctx context.Context, caller auth.Caller, query tidings.ConditionQuery) (tidings.ConditionPage[tidings.PublicEvent], error) {
	conditions, err := s.listOpenConditions(ctx, caller, query)
	if err != nil {
		return tidings.ConditionPage[tidings.PublicEvent]{}, err
	}
	page, err := mapPage(conditions.Page, func(stored store.Condition) (tidings.PublicEvent, error) {
		return s.renderPublicEvent(store.Event{Event: buildLatestEvent(stored), Profile: stored.Profile})
	})
	return tidings.ConditionPage[tidings.PublicEvent]{Page: page, FeedCursor: conditions.FeedCursor}, err
}

// ListConditionRecords lists the open conditions in the format that is independent of profiles.
func (s *Service) ListConditionRecords(ctx context.Context, caller auth.Caller, query tidings.ConditionQuery) (tidings.ConditionPage[tidings.ConditionRecord], error) {
	conditions, err := s.listOpenConditions(ctx, caller, query)
	if err != nil {
		return tidings.ConditionPage[tidings.ConditionRecord]{}, err
	}
	page, err := mapPage(conditions.Page, func(stored store.Condition) (tidings.ConditionRecord, error) {
		return tidings.ConditionRecord{ID: stored.ID, Tenant: stored.Tenant, Kind: stored.Kind, Key: stored.Key, EventID: stored.EventID,
			OpenedAt: stored.OpenedAt, EmittedAt: stored.EmittedAt, ExpiresAt: stored.ExpiresAt, Data: stored.Data}, nil
	})
	return tidings.ConditionPage[tidings.ConditionRecord]{Page: page, FeedCursor: conditions.FeedCursor}, err
}

// buildLatestEvent returns the last event that a condition emitted, with the data of its last report.
func buildLatestEvent(stored store.Condition) *domain.Event {
	event := &domain.Event{Tenant: stored.Tenant, ID: stored.EventID, Type: stored.Type, OccurredAt: stored.EmittedAt,
		ConditionID: stored.ID, OpenEventSeq: stored.OpenEventSeq, Data: stored.Data}
	if strings.HasPrefix(stored.Kind, domain.AlertPrefix) {
		event.Class = domain.ClassAlert
	} else if stored.IsBaseline {
		event.Class = domain.ClassBaseline
	}
	return event
}

func (s *Service) listOpenConditions(ctx context.Context, caller auth.Caller, query tidings.ConditionQuery) (page tidings.ConditionPage[store.Condition], err error) {
	pager, err := newAuthorizedPager("conditions", caller, auth.ReadEvents, query.Paging)
	if err != nil {
		return page, err
	}
	if err := s.validateConditionQuery(caller, query); err != nil {
		return page, err
	}
	reader := s.newReader(ctx, caller)
	tenant, err := reader.GetTenant(caller.Tenant)
	if err != nil {
		return page, err
	}
	eventFilter, err := s.loadDestinationFilter(ctx, reader, caller.Tenant, query.Destination)
	if err != nil {
		return page, err
	}
	feedSeq := pager.after.FeedSeq
	if caller.Tenant != "" {
		// The feed position is read before the first page, so that the feed contains every change made during pagination.
		if query.Cursor == "" {
			feedSeq, err = resolveFeedStart(reader, caller.Tenant, "now")
			if err != nil {
				return page, err
			}
		}
		page.FeedCursor = newPager(feedListName, caller.Tenant).encodeCursor(cursorPosition{Seq: feedSeq})
	}
	conditions, hasMore, err := reader.ListOpenConditions(store.ConditionScan{
		Tenant: tenant.Key, Kind: query.Kind, AfterKind: pager.after.Name, AfterSeq: pager.after.Seq, Limit: pager.limit,
		ExcludedTenant: getExcludedTenant(caller, query.ConditionCountQuery),
	})
	if err != nil {
		return page, err
	}
	page.HasMore = hasMore
	if hasMore {
		last := conditions[len(conditions)-1]
		page.NextCursor = pager.encodeCursor(cursorPosition{Name: last.Kind, Seq: last.Seq, FeedSeq: feedSeq})
	}
	page.Data, err = filterConditions(conditions, eventFilter)
	return page, err
}

func (s *Service) validateConditionQuery(caller auth.Caller, query tidings.ConditionQuery) error {
	_, isInCatalog := s.catalog.GetConditionKind(query.Kind)
	if query.Kind != "" && !isInCatalog && !slices.Contains(ListAlertKinds(), query.Kind) {
		return domain.NewValidationError("kind", "the catalog has no such condition kind")
	}
	return requireTenantForDestination(caller, query.Destination)
}

// filterConditions applies eventFilter unless it is nil.
func filterConditions(conditions []store.Condition, eventFilter *destinationFilter) (visible []store.Condition, err error) {
	for _, stored := range conditions {
		if eventFilter != nil {
			isIncluded, err := eventFilter.shouldIncludeCondition(buildLatestEvent(stored))
			if err != nil {
				return nil, err
			}
			if !isIncluded {
				continue
			}
			stored.Profile = eventFilter.destination.Profile
		}
		visible = append(visible, stored)
	}
	return visible, nil
}
