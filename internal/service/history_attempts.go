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

// An AttemptHistoryQuery selects attempts in the order of domain.AttemptKey, in either direction.
type AttemptHistoryQuery struct {
	Events  domain.EventFilter
	Outcome tidings.DeliveryState // succeeded, failed or empty
	// StatusClass, if not nil, is the first digit of the response's status, or 0 for no response.
	StatusClass *int
	// Since and Until apply to the start of the attempt.
	Since, Until time.Time
	After        domain.AttemptKey // exclusive, in the direction of the query; zero for its start
	IsAscending  bool
	// IncludesData applies only to ListDestinationAttempts.
	IncludesData bool
	Limit        int
}

// A HistoryAttempt is an attempt with its event and destination.
type HistoryAttempt struct {
	store.Attempt
	Event         StoredEvent
	DestinationID string
	// Destination has the current settings. It is zero if the destination was deleted.
	Destination tidings.Destination
}

// GetKey identifies the attempt.
func (a HistoryAttempt) GetKey() domain.AttemptKey { return domain.NewAttemptKey(a.Key, a.StartedAt) }

func (q AttemptHistoryQuery) compareKeys(a, b domain.AttemptKey) int {
	if q.IsAscending {
		return a.CompareTo(b)
	}
	return b.CompareTo(a)
}

func (q AttemptHistoryQuery) matchesAttempt(a HistoryAttempt) bool {
	return (q.After == domain.AttemptKey{} || q.compareKeys(a.GetKey(), q.After) > 0) &&
		(q.Outcome == "" || a.HasSucceeded() == (q.Outcome == tidings.Succeeded)) &&
		(q.StatusClass == nil || a.Status/100 == *q.StatusClass) &&
		!a.StartedAt.Before(q.Since) && (q.Until.IsZero() || a.StartedAt.Before(q.Until))
}

// loadMatchingAttempts returns, in order, the first Limit+1 attempts of items that match query. It loads them in chunks to bound memory.
func loadMatchingAttempts(reader store.Reader, items []AttemptedEvent, query AttemptHistoryQuery) (matches []HistoryAttempt, err error) {
	const chunkSize = 50
	for chunk := range slices.Chunk(items, chunkSize) {
		deliveries := make([]store.Delivery, len(chunk))
		for i, item := range chunk {
			deliveries[i] = item.Delivery
		}
		attemptsByDelivery, err := reader.LoadAttempts(deliveries)
		if err != nil {
			return nil, err
		}
		for _, item := range chunk {
			for _, stored := range attemptsByDelivery[item.Delivery.Key] {
				if attempt := (HistoryAttempt{Attempt: stored, Event: item.Event, DestinationID: item.Delivery.DestinationID}); query.matchesAttempt(attempt) {
					matches = append(matches, attempt)
				}
			}
		}
		slices.SortFunc(matches, func(a, b HistoryAttempt) int { return query.compareKeys(a.GetKey(), b.GetKey()) })
		matches = matches[:min(len(matches), query.Limit+1)]
	}
	return matches, nil
}

// ListDestinationAttempts lists the attempts to one destination.
func (s *Service) ListDestinationAttempts(ctx context.Context, caller auth.Caller, destinationID string, query AttemptHistoryQuery) (page RangePage[HistoryAttempt], err error) {
	reader := s.newReader(ctx, caller)
	readEvents, err := newAttemptedEventReader(reader, caller, destinationID, "", query.Events, query.Since)
	if err != nil {
		return page, err
	}
	// Since does not bound the events, because an older one can be attempted later. The event of After can have more attempts.
	seqRange := HistoryQuery{Until: query.Until, IsAscending: query.IsAscending}.computeRange()
	if after := query.After.Event; after != 0 && query.IsAscending {
		seqRange.First = after
	} else if after != 0 {
		seqRange.Last = min(seqRange.Last, after)
	}
	page, err = collectHistoryPage(seqRange, query.Limit, func(seqRange store.SeqRange, batchSize int) ([]HistoryAttempt, store.SeqRange, error) {
		items, remaining, err := readEvents(seqRange, batchSize)
		if err != nil {
			return nil, remaining, err
		}
		attempts, err := loadMatchingAttempts(reader, items, query)
		return attempts, remaining, err
	})
	if err == nil && query.IncludesData {
		page, err = loadPageData(reader, page, func(attempt HistoryAttempt) StoredEvent { return attempt.Event })
	}
	if err != nil {
		return page, err
	}
	return page, s.attachDestinations(reader, caller, page.Items)
}

// ListEventAttempts lists the attempts of event. Unless destinationID is empty, it lists only those to that destination.
func (s *Service) ListEventAttempts(
	ctx context.Context, caller auth.Caller, event StoredEvent, destinationID string, query AttemptHistoryQuery,
) (page RangePage[HistoryAttempt], err error) {
	reader := s.newReader(ctx, caller)
	deliveries, err := listAttemptedDeliveries(reader, caller, event)
	if err != nil || !query.Events.MatchesEvent(event.Event) {
		return page, err
	}
	var items []AttemptedEvent
	for _, delivery := range deliveries {
		if destinationID == "" || delivery.DestinationID == destinationID {
			items = append(items, AttemptedEvent{event, delivery})
		}
	}
	attempts, err := loadMatchingAttempts(reader, items, query)
	if err != nil {
		return page, err
	}
	page = RangePage[HistoryAttempt]{Items: attempts[:min(len(attempts), query.Limit)], HasMore: len(attempts) > query.Limit}
	return page, s.attachDestinations(reader, caller, page.Items)
}

// attachDestinations sets the Destination of attempts, which all belong to one tenant, and masks what caller may not read.
func (s *Service) attachDestinations(reader store.Reader, caller auth.Caller, attempts []HistoryAttempt) error {
	if len(attempts) == 0 {
		return nil
	}
	destinations, err := s.loadDestinationsByKey(reader, caller, attempts[0].Event.TenantKey)
	masker := s.newResponseMasker(reader, caller)
	for i, attempt := range attempts {
		attempts[i].Attempt.Attempt = masker.maskAttempt(attempt.Key.Destination, attempt.Attempt.Attempt)
		attempts[i].Destination = destinations[attempt.Key.Destination]
	}
	return err
}

// GetEventAttempt returns one attempt of event.
func (s *Service) GetEventAttempt(ctx context.Context, caller auth.Caller, event StoredEvent, key domain.AttemptKey) (HistoryAttempt, error) {
	predecessor := key
	predecessor.DestinationSuffix--
	page, err := s.ListEventAttempts(ctx, caller, event, "", AttemptHistoryQuery{After: predecessor, IsAscending: true, Limit: 1})
	if err != nil {
		return HistoryAttempt{}, err
	}
	if len(page.Items) == 0 || page.Items[0].GetKey() != key {
		return HistoryAttempt{}, domain.NewNotFoundError("attempt")
	}
	return page.Items[0], nil
}

// RedactAttemptResponse erases the response to one attempt of event, and stores replacement instead.
func (s *Service) RedactAttemptResponse(ctx context.Context, caller auth.Caller, event StoredEvent, key domain.AttemptKey, replacement string) error {
	var attempt HistoryAttempt
	_, err := runMutation(ctx, s, caller, mutation[noResult]{
		action:     "attempt.erase_response",
		target:     s.describeEventTarget(ctx, caller, event.ID),
		permission: auth.EraseData,
		tenantRule: auth.TenantRequired,
		validate: func() (err error) {
			attempt, err = s.GetEventAttempt(ctx, caller, event, key)
			return err
		},
		locks: newTenantScope(caller.Tenant),
		apply: func(tx *store.Tx) (noResult, error) {
			tx.RedactAttemptResponse(attempt.Attempt, replacement)
			return noResult{}, nil
		},
	})
	if err != nil {
		return err
	}
	return s.store.PurgeDeletedBytes(context.WithoutCancel(ctx))
}
