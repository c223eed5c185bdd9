package service

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/jsonsearch"
	"github.com/tidings/tidings/internal/store"
)

const (
	maxSearchTextLength = 256
	// A request starts no further step once it has scanned searchedEventsPerItem for each item of its limit, or run for maxSearchDuration.
	searchedEventsPerItem = 1000
	maxSearchDuration     = time.Second
	// candidateBatchSize is how many events are loaded in one query.
	candidateBatchSize = 64
)

// A searchBudget bounds the steps of one request. The first step is always allowed, so that every request makes progress.
type searchBudget struct {
	deadline   time.Time
	eventCount int
}

func newSearchBudget(limit int) *searchBudget {
	return &searchBudget{deadline: time.Now().Add(maxSearchDuration), eventCount: limit * searchedEventsPerItem}
}

func (b *searchBudget) isPastDeadline() bool { return time.Now().After(b.deadline) }

// consumeStep records one step, and reports whether another is allowed.
func (b *searchBudget) consumeStep() bool {
	b.eventCount -= store.SearchStepSize
	return b.eventCount > 0 && !b.isPastDeadline()
}

// A payloadSearch matches and previews event data on behalf of one caller.
type payloadSearch struct {
	service *Service
	caller  auth.Caller
	reader  store.Reader        // runs each step under the caller's share of readers
	matcher *jsonsearch.Matcher // nil if the request has no search text
}

func (s *Service) newPayloadSearch(ctx context.Context, caller auth.Caller, text string) (payloadSearch, error) {
	text = strings.TrimSpace(text)
	if utf8.RuneCountInString(text) > maxSearchTextLength {
		return payloadSearch{}, domain.NewValidationError("q", "must be at most %d characters", maxSearchTextLength)
	}
	return payloadSearch{service: s, caller: caller, reader: s.newReader(ctx, caller), matcher: jsonsearch.NewMatcher(text)}, nil
}

func (p payloadSearch) hasText() bool { return p.matcher != nil }

// getProgressTime returns Page.SearchedBackTo for a page after which remaining is still to be scanned.
func (p payloadSearch) getProgressTime(remaining store.SeqRange) time.Time {
	if !p.hasText() {
		return time.Time{}
	}
	return (remaining.Last + 1).GetTime()
}

// selectVisibleData returns the data of event that caller may search, preview and export, or nil if there is none.
// For a customer, that excludes the members that the tenant's profile withholds.
func (s *Service) selectVisibleData(caller auth.Caller, event store.Event) []byte {
	if !isPubliclyVisible(event) {
		return nil
	}
	if caller.HasPermission(auth.AccessAllTenants) {
		return event.Data
	}
	tenantProfile, ok := s.catalog.GetProfile(event.Profile)
	if !ok {
		return nil
	}
	return tenantProfile.SelectSentData(event.ToProfileEvent())
}

func (p payloadSearch) buildPreview(event store.Event) *tidings.Preview {
	data := p.service.selectVisibleData(p.caller, event)
	if data == nil {
		return nil
	}
	return new(tidings.Preview(p.matcher.BuildExcerpt(data)))
}

// buildRecord includes a preview if the request has search text, or asks for one.
func (p payloadSearch) buildRecord(event store.Event, isPreviewRequested bool) tidings.EventRecord {
	record := event.ToRecord()
	if isPreviewRequested || p.hasText() {
		record.Preview = p.buildPreview(event)
	}
	return record
}

// visitMatches passes the matching events of scan to visit, in batches and in order, until visit reports a full page
// or the request's budget is exhausted. It returns the range that follows the last batch.
func (p payloadSearch) visitMatches(scan store.PayloadScan, limit int,
	visit func(matches []store.Event) (isPageFull bool, err error),
) (store.SeqRange, error) {
	budget, matchedBytes := newSearchBudget(limit), 0
	for {
		candidates, remaining, err := p.reader.ScanPayloads(scan, p.matcher.MatchDocument)
		if err != nil {
			return remaining, err
		}
		for len(candidates) > 0 {
			var seqs []domain.Seq
			seqs, candidates = takeCandidateBatch(candidates)
			events, err := p.reader.LoadEvents(seqs)
			if err != nil {
				return remaining, err
			}
			events = slices.DeleteFunc(events, func(event store.Event) bool {
				return !p.matcher.MatchDocument(p.service.selectVisibleData(p.caller, event))
			})
			for _, event := range events {
				matchedBytes += event.Size
			}
			if isPageFull, err := visit(events); err != nil || isPageFull || matchedBytes >= maxScannedBytes || budget.isPastDeadline() {
				return scan.SkipThrough(seqs[len(seqs)-1]), err
			}
		}
		if remaining.IsEmpty() || !budget.consumeStep() {
			return remaining, nil
		}
		scan.SeqRange = remaining
	}
}

// takeCandidateBatch returns up to candidateBatchSize of the first candidates, and fewer if they reach maxScannedBytes.
func takeCandidateBatch(candidates []store.Candidate) (seqs []domain.Seq, remaining []store.Candidate) {
	for totalSize := 0; len(candidates) > 0 && len(seqs) < candidateBatchSize && totalSize < maxScannedBytes; candidates = candidates[1:] {
		seqs, totalSize = append(seqs, candidates[0].Seq), totalSize+candidates[0].Size
	}
	return seqs, candidates
}

// listEvents returns up to limit events of scan that match any search text, and for which shouldInclude is true.
func (p payloadSearch) listEvents(scan store.EventScan, limit int, shouldInclude func(store.Event) bool) (result eventScanResult, err error) {
	if !p.hasText() {
		return scanMatchingEvents(p.reader, scan, limit, func(event store.Event) (bool, error) { return shouldInclude(event), nil })
	}
	result.remaining, err = p.visitMatches(scan.ToPayloadScan(), limit, func(matches []store.Event) (bool, error) {
		for _, event := range matches {
			if shouldInclude(event) {
				result.events = append(result.events, event)
			}
		}
		return len(result.events) > limit, nil
	})
	if len(result.events) > limit {
		result.events, result.remaining = result.events[:limit], scan.SkipThrough(result.events[limit-1].Seq)
	}
	return result, err
}

// listDeliveries is Reader.ScanDeliveries with any search text applied.
func (p payloadSearch) listDeliveries(scan store.DeliveryScan, isPreviewRequested bool) ([]store.Delivery, store.DeliveryScan, error) {
	if p.hasText() {
		return p.searchDeliveries(scan)
	}
	deliveries, remaining, err := p.reader.ScanDeliveries(scan)
	if err == nil && isPreviewRequested {
		err = p.loadPreviews(deliveries)
	}
	return deliveries, remaining, err
}

// searchDeliveries is Reader.ScanDeliveries for the deliveries whose event matches. It sets their previews.
func (p payloadSearch) searchDeliveries(scan store.DeliveryScan) (deliveries []store.Delivery, remaining store.DeliveryScan, err error) {
	remaining.SeqRange, err = p.visitMatches(scan.ToPayloadScan(), scan.Limit, func(matches []store.Event) (bool, error) {
		seqs := make([]domain.Seq, len(matches))
		for i, event := range matches {
			seqs[i] = event.Seq
		}
		loaded, err := p.reader.LoadEventDeliveries(seqs, scan)
		p.setPreviews(loaded, matches)
		deliveries = append(deliveries, loaded...)
		return len(deliveries) > scan.Limit, err
	})
	if len(deliveries) > scan.Limit {
		deliveries = deliveries[:scan.Limit]
		lastKey := deliveries[scan.Limit-1].Key
		remaining.First, remaining.Last, remaining.BeforeDestination = scan.First, lastKey.Event, lastKey.Destination
	}
	return deliveries, remaining, err
}

// loadPreviews sets the previews of deliveries that were listed without their events.
func (p payloadSearch) loadPreviews(deliveries []store.Delivery) error {
	for batch := range slices.Chunk(deliveries, candidateBatchSize) {
		seqs := make([]domain.Seq, len(batch))
		for i, delivery := range batch {
			seqs[i] = delivery.Key.Event
		}
		events, err := p.reader.LoadEvents(slices.Compact(seqs))
		if err != nil {
			return err
		}
		p.setPreviews(batch, events)
	}
	return nil
}

func (p payloadSearch) setPreviews(deliveries []store.Delivery, events []store.Event) {
	previews := make(map[domain.Seq]*tidings.Preview, len(events))
	for _, event := range events {
		previews[event.Seq] = p.buildPreview(event)
	}
	for i := range deliveries {
		deliveries[i].Preview = previews[deliveries[i].Key.Event]
	}
}
