package service

import (
	"context"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/responsememory"
	"github.com/tidings/tidings/internal/platform/timetext"
	"github.com/tidings/tidings/internal/store"
)

const (
	maxFeedWait = time.Minute

	feedListName = "feed"
)

// A feedRequest is the validated input of ReadFeed.
type feedRequest struct {
	caller auth.Caller
	query  tidings.FeedQuery
	alias  string
	pager  pager
}

// ReadFeed returns a tenant's next public events in commit order. If the request used a profile's feed alias, alias is that path.
func (s *Service) ReadFeed(ctx context.Context, caller auth.Caller, query tidings.FeedQuery, alias string) (page tidings.Page[tidings.PublicEvent], err error) {
	if err := caller.AuthorizeOperation(auth.ReadEvents, auth.TenantRequired); err != nil {
		return page, err
	}
	pager, err := newAuthorizedPager(feedListName, caller, auth.ReadEvents, query.Paging)
	if err != nil {
		return page, err
	}
	if query.Wait < 0 || time.Duration(query.Wait) > maxFeedWait {
		return page, domain.NewValidationError("wait", "must be between 0s and %s", tidings.Duration(maxFeedWait))
	}
	if query.Wait > 0 {
		lease, err := s.shares.longPolls.TryAcquireLease(caller.GetShareKey(), 1)
		if err != nil {
			return page, err
		}
		defer lease.ReleaseAmount()
	}
	request := feedRequest{caller: caller, query: query, alias: alias, pager: pager}
	if query.Cursor != "" {
		return s.pollFeed(ctx, request, pager.after.Seq)
	}
	for {
		startSeq, err := resolveFeedStart(s.newReader(ctx, caller), caller.Tenant, query.From)
		if err != nil {
			return page, err
		}
		// If the oldest event is pruned while the first page is read, from=oldest restarts at the new oldest event.
		page, err = s.pollFeed(ctx, request, startSeq)
		if !isFromOldest(query.From) || !tidings.HasCode(err, tidings.CodeCursorExpired) {
			return page, err
		}
	}
}

func isFromOldest(from string) bool { return from == "" || from == "oldest" }

// pollFeed returns the page that follows afterSeq. While that is empty, it waits for up to query.Wait.
func (s *Service) pollFeed(ctx context.Context, request feedRequest, afterSeq domain.Seq) (page tidings.Page[tidings.PublicEvent], err error) {
	timeout := time.After(time.Duration(request.query.Wait))
	shouldWait := request.query.Wait > 0
	for {
		// The watch starts before the read, so that a commit between the read and the wait is not missed.
		changed, stopWatching := s.node.WatchFeed(request.caller.Tenant)
		page, afterSeq, err = s.readFeedPage(ctx, request, afterSeq)
		if err != nil || len(page.Data) > 0 || page.HasMore || !shouldWait {
			stopWatching()
			return page, err
		}
		responsememory.DiscardResults(ctx)
		select {
		case <-changed:
		case <-timeout:
			shouldWait = false
		case <-s.shutdown:
			shouldWait = false
		case <-ctx.Done():
			shouldWait = false
		}
		stopWatching()
	}
}

// resolveFeedStart returns the position for a request that has no cursor.
// Every feed position is the sequence number of a stored event, or the tenant's PrunedThrough.
func resolveFeedStart(reader store.Reader, tenantName, from string) (domain.Seq, error) {
	beforeSeq, err := parseFeedStart(from)
	if err != nil {
		return 0, err
	}
	tenant, err := reader.GetTenant(tenantName)
	if err != nil {
		return 0, err
	}
	lastSeq, err := reader.GetLastSeq(tenant.Key, beforeSeq)
	if err != nil {
		return 0, err
	}
	// PrunedThrough is reloaded, because the last event may have been pruned just before GetLastSeq.
	tenant, err = reader.GetTenant(tenantName)
	if err != nil {
		return 0, err
	}
	if beforeSeq != 0 && beforeSeq <= tenant.PrunedThrough {
		return 0, newCursorExpiredError()
	}
	return max(lastSeq, tenant.PrunedThrough), nil
}

// parseFeedStart returns the lowest sequence number that from includes, or 0 for the oldest event.
func parseFeedStart(from string) (domain.Seq, error) {
	if isFromOldest(from) {
		return 0, nil
	}
	if from == "now" {
		return domain.MaxSeq, nil
	}
	startTime, err := timetext.ParseQueryValue(from)
	if err != nil {
		return 0, domain.NewValidationError("from", "must be oldest, now, or %s", timetext.Description)
	}
	return max(1, domain.GetFirstSeqAt(startTime)), nil
}

func newCursorExpiredError() error {
	return domain.NewProblem(tidings.CodeCursorExpired, "events after this position are gone, through retention or a restore. "+
		"To resynchronise, read GET /v1/conditions and follow the feed from its feedCursor, or start again with from=oldest")
}

// readFeedPage returns the events that follow afterSeq, and the position that the page's NextCursor encodes.
func (s *Service) readFeedPage(ctx context.Context, request feedRequest, afterSeq domain.Seq) (page tidings.Page[tidings.PublicEvent], nextSeq domain.Seq, err error) {
	reader := s.newReader(ctx, request.caller)
	tenant, err := reader.GetTenant(request.caller.Tenant)
	if err != nil {
		return page, 0, err
	}
	eventFilter, err := s.loadDestinationFilter(ctx, reader, request.caller.Tenant, request.query.Destination)
	if err != nil {
		return page, 0, err
	}
	scan := store.EventScan{First: afterSeq + 1, Last: domain.MaxSeq - 1, Ascending: true, Tenant: tenant.Key}
	result, err := scanMatchingEvents(reader, scan, request.pager.limit, func(event store.Event) (bool, error) {
		return shouldIncludeInFeed(event, request.query, eventFilter)
	})
	if err != nil {
		return page, 0, err
	}
	if err := checkFeedPosition(reader, tenant, afterSeq); err != nil {
		return page, 0, err
	}
	profileName := s.selectFeedProfile(tenant.Profile, request.alias)
	if eventFilter != nil {
		profileName = eventFilter.destination.Profile
	}
	nextSeq = max(afterSeq, result.lastSeq)
	events := tidings.Page[store.Event]{Data: result.events, HasMore: !result.remaining.IsEmpty(), NextCursor: request.pager.encodeCursor(cursorPosition{Seq: nextSeq})}
	page, err = mapPage(events, func(event store.Event) (tidings.PublicEvent, error) {
		event.Profile = profileName
		return s.renderPublicEvent(event)
	})
	return page, nextSeq, err
}

func shouldIncludeInFeed(event store.Event, query tidings.FeedQuery, eventFilter *destinationFilter) (bool, error) {
	if !isPubliclyVisible(event) {
		return false, nil
	}
	if eventFilter != nil {
		return eventFilter.shouldIncludeEvent(event.Event, query.Baseline)
	}
	return event.Class == domain.ClassLive || (event.Class == domain.ClassBaseline && query.Baseline) || (event.Class == domain.ClassAlert && query.Alerts), nil
}

// checkFeedPosition returns a cursor-expired problem if events after afterSeq were pruned or lost in a restore.
// It must run after the page is read: PrunedThrough only increases, so a position that is valid now was valid during the read.
func checkFeedPosition(reader store.Reader, tenant store.Tenant, afterSeq domain.Seq) error {
	lastSeq, err := reader.GetLastSeq(tenant.Key, afterSeq+1)
	if err != nil {
		return err
	}
	tenant, err = reader.GetTenant(tenant.Name)
	if err != nil {
		return err
	}
	if afterSeq != tenant.PrunedThrough && (afterSeq < tenant.PrunedThrough || lastSeq != afterSeq) {
		return newCursorExpiredError()
	}
	return nil
}

// selectFeedProfile returns tenantProfile, unless alias belongs to a different profile. It then returns the profile that declares alias.
func (s *Service) selectFeedProfile(tenantProfile, alias string) string {
	if alias == "" || s.hasFeedAlias(tenantProfile, alias) {
		return tenantProfile
	}
	for _, candidate := range s.catalog.ListProfiles() {
		if candidate.FeedAlias == alias && !s.hasFeedAlias(candidate.Extends, alias) {
			return candidate.Name
		}
	}
	return tenantProfile
}

func (s *Service) hasFeedAlias(profileName, alias string) bool {
	found, ok := s.catalog.GetProfile(profileName)
	return ok && found.FeedAlias == alias
}
