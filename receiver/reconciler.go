package receiver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/runloop"
)

const (
	defaultInterval = time.Minute
	// syncGracePeriod is how long a sync may be overdue before Check returns ErrBehind.
	syncGracePeriod = time.Minute
)

// ErrBehind is returned by Reconciler.Check before the first sync completes, and when a sync is overdue.
var ErrBehind = errors.New("not up to date with the feed")

// A Store persists the events and the cursor of a Reconciler. An inbox implements it.
type Store interface {
	// Cursor returns the cursor of the last Advance, or "" if there was none.
	Cursor(ctx context.Context) (string, error)
	// Advance durably stores the events that are not duplicates, and then the cursor. The events have not
	// been passed to Receiver.Validate, because an invalid event must not block the feed.
	Advance(ctx context.Context, events []Event, cursor string) error
}

// A Reconciler copies a tenant's feed into a Store, so that a missed webhook only delays its event.
// Set its fields before calling any method. Several processes may copy one feed into one Store.
type Reconciler struct {
	Receiver *Receiver
	// Client requires only a key with the reader role.
	Client *tidings.Client
	Store  Store
	// Query selects the events. If Destination is set, they are the events of that destination's webhooks,
	// in its profile. From applies only while the Store has no cursor; Cursor is ignored.
	Query tidings.FeedQuery
	// Interval is the delay between syncs. Default: 1 minute.
	Interval time.Duration
	// Resync rebuilds the receiver's state after a Gap. Each sync calls it again until it returns nil.
	// If Resync is nil, an expired cursor makes every sync fail.
	Resync func(context.Context, Gap) error

	syncMu sync.Mutex // held for the duration of Sync

	mu            sync.Mutex
	lastSuccessAt time.Time
	lastErr       error // result of the last Sync
}

// Run calls Sync immediately and then every Interval, until ctx is cancelled. A failed sync is logged,
// reported by Check, and retried with exponential backoff. Run returns an error only for an invalid field.
func (r *Reconciler) Run(ctx context.Context) error {
	if err := r.validateFields(); err != nil {
		return err
	}
	failureCount := 0
	runloop.Loop{Step: func(ctx context.Context) time.Duration {
		err := r.Sync(ctx)
		if err == nil || ctx.Err() != nil {
			failureCount = 0
			return r.getInterval()
		}
		r.Receiver.log.ErrorContext(ctx, "feed sync failed: events may be missing", "error", err)
		backoff := time.Second << min(failureCount, 8)
		failureCount++
		return min(r.getInterval(), backoff)
	}}.Run(ctx)
	return nil
}

// Sync reads the feed from the stored cursor to its end.
func (r *Reconciler) Sync(ctx context.Context) error {
	r.syncMu.Lock()
	defer r.syncMu.Unlock()
	err := r.syncFeed(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastErr = err
	if err == nil {
		r.lastSuccessAt = r.Receiver.now()
	}
	return err
}

// Check is a health check. It returns nil only if the last sync succeeded and the next is not overdue.
// While it returns an error, the Store may be missing events.
func (r *Reconciler) Check() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lastErr != nil {
		return r.lastErr
	}
	if r.lastSuccessAt.IsZero() {
		return fmt.Errorf("%w: no sync has completed yet", ErrBehind)
	}
	if age := r.Receiver.now().Sub(r.lastSuccessAt); age > r.getInterval()+time.Duration(r.Query.Wait)+syncGracePeriod {
		return fmt.Errorf("%w: the last sync completed %s ago", ErrBehind, age.Round(time.Second))
	}
	return nil
}

func (r *Reconciler) getInterval() time.Duration { return cmp.Or(r.Interval, defaultInterval) }

func (r *Reconciler) validateFields() error {
	if r.Receiver == nil || r.Client == nil || r.Store == nil || r.Interval < 0 {
		return errors.New("receiver: a Reconciler requires Receiver, Client and Store, and Interval must not be negative")
	}
	return nil
}

func (r *Reconciler) syncFeed(ctx context.Context) error {
	if err := r.validateFields(); err != nil {
		return err
	}
	cursor, err := r.Store.Cursor(ctx)
	if err != nil {
		return fmt.Errorf("load the cursor: %w", err)
	}
	query := r.Query
	query.Cursor = cursor
	if cursor == "" && r.Resync != nil {
		return r.resyncAfterGap(ctx, query, cursor)
	}
	err = r.readFeed(ctx, query, func(events []Event, nextCursor string) error {
		if len(events) == 0 && nextCursor == cursor {
			return nil
		}
		cursor = nextCursor
		return r.Store.Advance(ctx, events, nextCursor)
	})
	if !tidings.HasCode(err, tidings.CodeCursorExpired) {
		return err
	}
	if r.Resync == nil {
		return fmt.Errorf("events were missed, and the Reconciler has no Resync function: %w", err)
	}
	r.Receiver.log.WarnContext(ctx, "feed cursor expired: events were missed, starting resync")
	query.Cursor, query.From = "", ""
	return r.resyncAfterGap(ctx, query, cursor)
}

// readFeed calls storePage for each page, until the end of the feed.
func (r *Reconciler) readFeed(ctx context.Context, query tidings.FeedQuery, storePage func(events []Event, nextCursor string) error) error {
	for {
		if query.Cursor != "" {
			query.From = ""
		}
		page, err := r.Client.Feed(ctx, query)
		if err != nil {
			return fmt.Errorf("read the feed: %w", err)
		}
		events, err := r.decodePage(page, query.Cursor)
		if err != nil {
			return fmt.Errorf("read the feed: %w", err)
		}
		// Any JSON object decodes as an empty page, and must not be mistaken for a feed with no new events.
		if page.NextCursor == "" {
			return errors.New("read the feed: the response has no nextCursor, so it is not from a Tidings server")
		}
		if err := storePage(events, page.NextCursor); err != nil {
			return fmt.Errorf("store a page of the feed: %w", err)
		}
		if !page.HasMore {
			return nil
		}
		query.Cursor = page.NextCursor
	}
}

func (r *Reconciler) decodePage(page tidings.Page[tidings.PublicEvent], cursor string) ([]Event, error) {
	if page.HasMore && (page.NextCursor == "" || page.NextCursor == cursor) {
		return nil, errors.New("hasMore is true but nextCursor does not advance: a proxy may be caching responses")
	}
	p := r.Receiver.profile
	events := make([]Event, len(page.Data))
	for i, public := range page.Data {
		e, err := r.Receiver.ReadEvent(public)
		if err != nil {
			return nil, err
		}
		// An event in another profile would have a different Key, and would be processed twice.
		if p.Layout.ID != nil && e.ID == "" || p.Layout.Type != nil && e.Type == "" || p.Layout.Time != nil && e.OccurredAt.IsZero() {
			return nil, fmt.Errorf("an event is not in profile %s: set Query.Destination to a destination with that profile", p.Name)
		}
		events[i] = e
	}
	return events, nil
}
