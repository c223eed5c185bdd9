package noisytest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

// QuietEventBytes is the size of a quiet tenant's usual event.
const QuietEventBytes = 500

// A QuietTenant has one destination that responds at once. Its clients do not retry. It is safe for concurrent use.
type QuietTenant struct {
	publisher, manager *tidings.Client
	destinationID      string
	arrivals           sync.Map // from an event id to a channel that is closed at its arrival
}

// NewQuietTenant creates the tenant "quiet".
func NewQuietTenant(t testing.TB, target Target) *QuietTenant {
	t.Helper()
	admin := newClient(t, target, target.AdminKey).For("quiet")
	q := &QuietTenant{publisher: newClient(t, target, createKey(t, admin, tidings.RolePublisher)),
		manager: newClient(t, target, createKey(t, admin, tidings.RoleTenant))}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // fails only if the server has given up
		if arrived, ok := q.arrivals.LoadAndDelete(r.Header.Get("Webhook-Id")); ok {
			close(arrived.(chan struct{}))
		}
	}))
	t.Cleanup(receiver.Close)
	q.destinationID = testutil.RequireValue(q.manager.CreateDestination(t.Context(), tidings.NewDestination{URL: &receiver.URL}))(t).ID
	return q
}

// DeliverEvent publishes an event of size bytes, and returns the time from the start of the publish to its arrival.
func (q *QuietTenant) DeliverEvent(ctx context.Context, size int) (time.Duration, error) {
	event, arrived := newEvent(size), make(chan struct{})
	event.ID = domain.NewID()
	q.arrivals.Store(event.ID, arrived)
	startedAt := time.Now()
	if _, err := q.publisher.Publish(ctx, event); err != nil {
		return 0, fmt.Errorf("publish %d bytes: %w", size, err)
	}
	select {
	case <-arrived:
		return time.Since(startedAt), nil
	case <-time.After(testutil.DefaultTimeout):
		return 0, fmt.Errorf("an event of %d bytes did not arrive within %s", size, testutil.DefaultTimeout)
	}
}

// UseEachResource makes one request that needs each shared resource, and returns the first error.
func (q *QuietTenant) UseEachResource(ctx context.Context) error {
	const largeEventBytes = 100 << 10
	page, err := q.manager.Feed(ctx, tidings.FeedQuery{From: "now"})
	if err != nil {
		return fmt.Errorf("read the feed position: %w", err)
	}
	if _, err := q.DeliverEvent(ctx, largeEventBytes); err != nil {
		return err
	}
	page, err = q.manager.Feed(ctx, tidings.FeedQuery{Cursor: page.NextCursor, Wait: tidings.Duration(time.Second)})
	if err != nil {
		return fmt.Errorf("long-poll the feed: %w", err)
	}
	if len(page.Data) == 0 {
		return fmt.Errorf("the feed lacks the event of %d bytes", largeEventBytes)
	}
	filter := &tidings.Filter{Path: "a", Exists: new(true)}
	if _, err := q.manager.DryRun(ctx, tidings.DryRun{Filter: filter, Limit: 1}); err != nil {
		return fmt.Errorf("evaluate a filter: %w", err)
	}
	if _, err := q.manager.ChangeDestination(ctx, q.destinationID, tidings.DestinationChange{Description: new(domain.NewID())}); err != nil {
		return fmt.Errorf("change the destination: %w", err)
	}
	return nil
}
