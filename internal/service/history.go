package service

import (
	"context"
	"slices"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// A page of history reads at most maxHistoryBatchCount batches. The first has the size of the page, and the others historyBatchSize.
const (
	historyBatchSize     = 250
	maxHistoryBatchCount = 20
	// maxSkippedDeliveryCount bounds the deliveries that a batch of attempts skips in the database, because they are before its time range.
	maxSkippedDeliveryCount = 25_000
)

// A StoredEvent is an event of the caller's tenant. Its Data is nil if it was erased or not requested.
type StoredEvent = store.Event

// A HistoryQuery selects a tenant's events, or their deliveries, in either direction.
type HistoryQuery struct {
	Events       domain.EventFilter
	Since, Until time.Time
	After        domain.Seq // exclusive, in the direction of the query; 0 for its start
	IsAscending  bool
	IncludesData bool
	Limit        int
}

func (q HistoryQuery) computeRange() store.SeqRange {
	seqRange := pager{}.computeDescendingRange(q.Since, q.Until)
	seqRange.Ascending = q.IsAscending
	switch {
	case q.After != 0 && q.IsAscending:
		seqRange.First = max(seqRange.First, min(q.After, domain.MaxSeq-1)+1)
	case q.After != 0:
		seqRange.Last = min(seqRange.Last, q.After-1)
	}
	return seqRange
}

// A historyBatchReader returns the matching items among the first batchSize events of seqRange, and the rest of the range.
type historyBatchReader[T any] func(seqRange store.SeqRange, batchSize int) (items []T, remaining store.SeqRange, err error)

func collectHistoryPage[T any](seqRange store.SeqRange, limit int, readBatch historyBatchReader[T]) (page RangePage[T], err error) {
	batchSize := limit + 1
	for range maxHistoryBatchCount {
		var items []T
		if items, seqRange, err = readBatch(seqRange, batchSize); err != nil {
			return RangePage[T]{}, err
		}
		page.Items = append(page.Items, items...)
		if len(page.Items) > limit {
			return RangePage[T]{Items: page.Items[:limit], HasMore: true}, nil
		}
		if seqRange.IsEmpty() {
			return page, nil
		}
		batchSize = historyBatchSize
	}
	page.HasMore, page.ScannedThrough = true, seqRange.Last+1
	if seqRange.Ascending {
		page.ScannedThrough = seqRange.First - 1
	}
	return page, nil
}

// loadPageData loads the data of the page's events, and shortens the page if that is too large.
func loadPageData[T any](reader store.Reader, page RangePage[T], getEvent func(T) StoredEvent) (RangePage[T], error) {
	events := make([]StoredEvent, len(page.Items))
	for i, item := range page.Items {
		events[i] = getEvent(item)
	}
	loadedCount, err := reader.LoadEventData(events)
	if loadedCount < len(page.Items) {
		page = RangePage[T]{Items: page.Items[:loadedCount], HasMore: true}
	}
	return page, err
}

// isInHistory includes events whose data is erased.
func isInHistory(event StoredEvent) bool {
	return event.Class != domain.ClassTest && !event.IsSuppressed
}

// FindEvent returns the event of caller.Tenant that has the first of ids that exists, even if its data is erased.
func (s *Service) FindEvent(ctx context.Context, caller auth.Caller, ids ...string) (event StoredEvent, err error) {
	for _, id := range ids {
		if event, err = getVisibleEvent(s.newReader(ctx, caller), caller, id, isInHistory); !isNotFound(err) {
			break
		}
	}
	return event, err
}

// ListEventHistory lists the events of caller.Tenant, including those whose data is erased, but no account alerts.
func (s *Service) ListEventHistory(ctx context.Context, caller auth.Caller, query HistoryQuery) (page RangePage[StoredEvent], err error) {
	if err := caller.AuthorizeOperation(auth.ReadEvents, auth.TenantRequired); err != nil {
		return page, err
	}
	reader := s.newReader(ctx, caller)
	tenant, err := getExistingTenant(reader, caller.Tenant)
	if err != nil {
		return page, err
	}
	scan := store.EventScan{Tenant: tenant.Key, OmitData: true}
	if len(query.Events.Types) == 1 {
		scan.Type = query.Events.Types[0]
	}
	page, err = collectHistoryPage(query.computeRange(), query.Limit, func(seqRange store.SeqRange, batchSize int) ([]StoredEvent, store.SeqRange, error) {
		scan.SeqRange, scan.Limit = seqRange, batchSize
		events, remaining, err := reader.ScanEvents(scan)
		return slices.DeleteFunc(events, func(event StoredEvent) bool {
			return !isInHistory(event) || event.Class == domain.ClassAlert || !query.Events.MatchesEvent(event.Event)
		}), remaining, err
	})
	if err != nil || !query.IncludesData {
		return page, err
	}
	return loadPageData(reader, page, func(event StoredEvent) StoredEvent { return event })
}

// An AttemptedEvent is an event and its delivery to one destination.
type AttemptedEvent struct {
	Event    StoredEvent
	Delivery store.Delivery
}

// ListAttemptedEvents lists the events that have been sent to a destination at least once. An empty state selects every delivery.
func (s *Service) ListAttemptedEvents(
	ctx context.Context, caller auth.Caller, destinationID string, state tidings.DeliveryState, query HistoryQuery,
) (page RangePage[AttemptedEvent], err error) {
	reader := s.newReader(ctx, caller)
	readBatch, err := newAttemptedEventReader(reader, caller, destinationID, state, query.Events, time.Time{})
	if err != nil {
		return page, err
	}
	page, err = collectHistoryPage(query.computeRange(), query.Limit, readBatch)
	if err != nil || !query.IncludesData {
		return page, err
	}
	return loadPageData(reader, page, func(item AttemptedEvent) StoredEvent { return item.Event })
}

// newAttemptedEventReader returns a reader that may omit the deliveries whose attempts all precede attemptedSince.
func newAttemptedEventReader(
	reader store.Reader, caller auth.Caller, destinationID string, state tidings.DeliveryState, filter domain.EventFilter, attemptedSince time.Time,
) (historyBatchReader[AttemptedEvent], error) {
	if err := caller.AuthorizeOperation(auth.ReadDeliveries, auth.TenantRequired); err != nil {
		return nil, err
	}
	scope, err := resolveScope(reader, caller.Tenant, destinationID)
	if err != nil {
		return nil, err
	}
	return func(seqRange store.SeqRange, batchSize int) (items []AttemptedEvent, remaining store.SeqRange, err error) {
		start := seqRange.Last
		if seqRange.Ascending {
			start = seqRange.First
		}
		if !attemptedSince.IsZero() && start < domain.GetFirstSeqAt(attemptedSince) {
			if seqRange, err = reader.SkipToAttemptSince(scope.Destination, seqRange, attemptedSince, maxSkippedDeliveryCount); err != nil {
				return nil, remaining, err
			}
		}
		deliveries, err := reader.ScanDestinationDeliveries(scope.Destination, seqRange, state == tidings.Failed, batchSize)
		if err != nil {
			return nil, remaining, err
		}
		remaining = store.SeqRange{First: 1}
		if len(deliveries) == batchSize {
			remaining = seqRange.SkipThrough(deliveries[batchSize-1].Key.Event)
		}
		deliveries = slices.DeleteFunc(deliveries, func(d store.Delivery) bool { return d.AttemptCount == 0 || (state != "" && d.State != state) })
		seqs := make([]domain.Seq, len(deliveries))
		for i, delivery := range deliveries {
			seqs[i] = delivery.Key.Event
		}
		events, err := reader.LoadEventsWithoutData(seqs)
		if err != nil {
			return nil, remaining, err
		}
		for _, delivery := range deliveries {
			if event, exists := events[delivery.Key.Event]; exists && isInHistory(event) && filter.MatchesEvent(event.Event) {
				items = append(items, AttemptedEvent{event, delivery})
			}
		}
		return items, remaining, nil
	}, nil
}

// listAttemptedDeliveries returns the deliveries of event that have at least one attempt.
func listAttemptedDeliveries(reader store.Reader, caller auth.Caller, event StoredEvent) ([]store.Delivery, error) {
	if err := caller.AuthorizeOperation(auth.ReadDeliveries, auth.TenantRequired); err != nil {
		return nil, err
	}
	if !caller.CanAccessTenant(event.Tenant) {
		return nil, domain.NewNotFoundError("event")
	}
	deliveries, _, err := reader.ScanDeliveries(store.DeliveryScan{First: event.Seq, Last: event.Seq, Tenant: event.TenantKey, EventID: event.ID, Limit: maxDestinationLimit})
	return slices.DeleteFunc(deliveries, func(d store.Delivery) bool { return d.AttemptCount == 0 }), err
}
