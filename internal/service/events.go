package service

import (
	"context"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// isVisibleToAdmin excludes test events, and those whose data is erased or unreadable.
func isVisibleToAdmin(event store.Event) bool {
	return event.Class != domain.ClassTest && event.Data != nil
}

// isPubliclyVisible also excludes suppressed events.
func isPubliclyVisible(event store.Event) bool { return isVisibleToAdmin(event) && !event.IsSuppressed }

// selectRecordVisibility returns the predicate for the events that caller may read as records.
func selectRecordVisibility(caller auth.Caller) func(store.Event) bool {
	if caller.HasPermission(auth.EraseData) {
		return isVisibleToAdmin
	}
	return isPubliclyVisible
}

// GetEvent returns a public event with its novelty labels. It uses the profile of destinationID or, if that is empty, of the tenant.
func (s *Service) GetEvent(ctx context.Context, caller auth.Caller, id, destinationID string) (tidings.PublicEvent, error) {
	reader := s.newReader(ctx, caller)
	event, err := getVisibleEvent(reader, caller, id, isPubliclyVisible)
	if err != nil {
		return nil, err
	}
	if destinationID != "" {
		stored, err := reader.GetDestination(caller.Tenant, destinationID)
		if err != nil {
			return nil, err
		}
		event.Profile = stored.Destination.Profile
	}
	if err := reader.LabelNovelty(event); err != nil {
		return nil, err
	}
	return s.renderPublicEvent(event)
}

// GetEventRecord returns an event in the format that is independent of profiles.
func (s *Service) GetEventRecord(ctx context.Context, caller auth.Caller, id string) (tidings.EventRecord, error) {
	event, err := getVisibleEvent(s.newReader(ctx, caller), caller, id, func(event store.Event) bool {
		return selectRecordVisibility(caller)(event) || (event.IsErased() && !event.IsSuppressed)
	})
	if err != nil {
		return tidings.EventRecord{}, err
	}
	record := event.ToRecord()
	record.Erased = event.IsErased()
	return record, nil
}

func getVisibleEvent(reader store.Reader, caller auth.Caller, id string, isVisible func(store.Event) bool) (store.Event, error) {
	if err := caller.AuthorizeOperation(auth.ReadEvents, auth.TenantRequired); err != nil {
		return store.Event{}, err
	}
	event, err := reader.GetEvent(caller.Tenant, id)
	if err == nil && !isVisible(event) {
		return store.Event{}, domain.NewNotFoundError("event")
	}
	return event, err
}

func (s *Service) renderPublicEvent(event store.Event) (tidings.PublicEvent, error) {
	eventProfile, err := s.getStoredProfile(event.Profile)
	if err != nil {
		return nil, err
	}
	return eventProfile.AppendPublicEvent(nil, event.ToProfileEvent()), nil
}

// ListEvents lists public events, newest first.
func (s *Service) ListEvents(ctx context.Context, caller auth.Caller, query tidings.EventQuery) (tidings.Page[tidings.PublicEvent], error) {
	page, _, err := s.listVisibleEvents(ctx, caller, query, isPubliclyVisible)
	if err != nil {
		return tidings.Page[tidings.PublicEvent]{}, err
	}
	return mapPage(page, s.renderPublicEvent)
}

// ListEventRecords lists events, newest first, in the format that is independent of profiles.
func (s *Service) ListEventRecords(ctx context.Context, caller auth.Caller, query tidings.EventQuery) (tidings.Page[tidings.EventRecord], error) {
	page, search, err := s.listVisibleEvents(ctx, caller, query, selectRecordVisibility(caller))
	if err != nil {
		return tidings.Page[tidings.EventRecord]{}, err
	}
	return mapPage(page, func(event store.Event) (tidings.EventRecord, error) {
		return search.buildRecord(event, query.Preview), nil
	})
}

func (s *Service) listVisibleEvents(ctx context.Context, caller auth.Caller, query tidings.EventQuery, isVisible func(store.Event) bool,
) (page tidings.Page[store.Event], search payloadSearch, err error) {
	pager, err := newAuthorizedPager("events", caller, auth.ReadEvents, query.Paging)
	if err != nil {
		return page, search, err
	}
	if err := validateOptionalTypeName(query.Type); err != nil {
		return page, search, err
	}
	if err := validateClassification(query.Classification); err != nil {
		return page, search, err
	}
	if search, err = s.newPayloadSearch(ctx, caller, query.Text); err != nil {
		return page, search, err
	}
	tenant, err := search.reader.GetTenant(caller.Tenant)
	if err != nil {
		return page, search, err
	}
	scan := store.EventScan{SeqRange: pager.computeDescendingRange(query.Since, query.Until), Tenant: tenant.Key, Type: query.Type}
	if query.Classification == tidings.Baseline {
		scan.Class = new(domain.ClassBaseline)
	}
	// A type filter matches an alert only if it names an alert type, which is an explicit request for alerts.
	includesAlerts := query.Alerts || query.Type != ""
	result, err := search.listEvents(scan, pager.limit, func(event store.Event) bool {
		matchesClassification := query.Classification == "" || query.Classification == event.GetClassification()
		return isVisible(event) && matchesClassification && (event.Class != domain.ClassAlert || includesAlerts)
	})
	if err != nil {
		return page, search, err
	}
	page.Data, page.HasMore = result.events, !result.remaining.IsEmpty()
	if page.HasMore {
		page.NextCursor = pager.encodeCursor(cursorPosition{Seq: result.remaining.Last})
		page.SearchedBackTo = search.getProgressTime(result.remaining)
	}
	return page, search, nil
}
