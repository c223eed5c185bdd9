package service

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// The forms of the ids that have no index.
var (
	// attemptIDPattern matches a version 5 UUID.
	attemptIDPattern = regexp.MustCompile(`^(?i:[0-9a-f]{8}-[0-9a-f]{4}-5[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12})$`)
	// conditionIDPattern matches a kind's prefix, and then a ULID or a version 7 UUID.
	conditionIDPattern = regexp.MustCompile(`^[\w-]{0,32}(?:[0-7][0-9A-Z]{25}|[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12})$`)
)

// An idScan searches one tenant, or all, for an id that has no index.
type idScan struct {
	service *Service
	reader  store.Reader
	caller  auth.Caller
	tenant  domain.TenantKey
	id      string
}

// ScanForID searches newest first for the delivery that sent a per-attempt id, or for the latest event of a condition.
// It is bounded as a payload search is, and the page has at most one match, which ends the search.
func (s *Service) ScanForID(ctx context.Context, caller auth.Caller, text string, paging tidings.Paging) (page tidings.Page[Match], err error) {
	pager, err := newAuthorizedPager("ids", caller, auth.ReadDeliveries, paging)
	isAttemptID := attemptIDPattern.MatchString(text)
	if err != nil || !isAttemptID && !conditionIDPattern.MatchString(text) {
		return page, err
	}
	reader := s.newReader(ctx, caller)
	tenant, err := reader.GetTenant(caller.Tenant)
	if err != nil {
		return page, err
	}
	scan := idScan{service: s, reader: reader, caller: caller, tenant: tenant.Key, id: text}
	runStep := scan.findConditionEvent
	if isAttemptID {
		runStep = scan.findAttempt
	}
	remaining := pager.computeDescendingRange(time.Time{}, time.Time{})
	for budget := newSearchBudget(pager.limit); ; {
		if page.Data, remaining, err = runStep(remaining); err != nil || len(page.Data) > 0 || remaining.IsEmpty() {
			return page, err
		}
		if !budget.consumeStep() {
			page.HasMore, page.NextCursor, page.SearchedBackTo = true, pager.encodeCursor(cursorPosition{Seq: remaining.Last}), (remaining.Last + 1).GetTime()
			return page, nil
		}
	}
}

func (scan idScan) findConditionEvent(seqRange store.SeqRange) ([]Match, store.SeqRange, error) {
	seqs, remaining, err := scan.reader.ScanConditionEvents(scan.tenant, seqRange, scan.id, maxEventMatches)
	if err != nil {
		return nil, remaining, err
	}
	matches, err := loadEventMatches(scan.reader, scan.caller, seqs)
	return matches[:min(len(matches), 1)], remaining, err
}

// findAttempt derives the id of each attempt again, because it is a hash that is not stored.
func (scan idScan) findAttempt(seqRange store.SeqRange) ([]Match, store.SeqRange, error) {
	var deliveryID string
	remaining, err := scan.reader.ScanAttempts(scan.tenant, seqRange, func(attempt store.AttemptKey) {
		attemptProfile, ok := scan.service.catalog.GetProfile(attempt.Profile)
		if ok && attemptProfile.HasPerAttemptDeliveryID && strings.EqualFold(attemptProfile.GetRequestID(attempt.FormatID(), attempt.StartedAt), scan.id) {
			deliveryID = attempt.FormatID()
		}
	})
	if err != nil || deliveryID == "" {
		return nil, remaining, err
	}
	match, err := findDeliveryMatch(scan.reader, scan.caller, deliveryID)
	if isNotFound(err) {
		return nil, remaining, nil
	}
	return []Match{match}, remaining, err
}
