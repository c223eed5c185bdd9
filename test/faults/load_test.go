//go:build linux

package faults

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/tidings/tidings"
)

// publishStream sends one stream's events, singly and in batches, until the load ends.
// It retries a call only until it is acknowledged, so a retry cannot mask a lost event.
func (r *testRun) publishStream(t *tenant, stream int, random *rand.Rand) {
	eventsPerSecond := float64(r.eventsPerSecond) / (tenantCount * streamCount)
	for next := time.Now(); !r.isLoadStopped.Load(); time.Sleep(time.Until(next)) {
		batch := make([]tidings.Event, 1)
		if random.IntN(4) > 0 {
			batch = make([]tidings.Event, 1+random.IntN(min(1000, 1+int(eventsPerSecond/2))))
		}
		t.mu.Lock()
		for i := range batch {
			batch[i] = event{t.name, stream, t.startedCounts[stream]}.buildEvent()
			t.startedCounts[stream]++
		}
		t.mu.Unlock()
		r.callWithRetry(t, failoverTimeout, func(ctx context.Context, c *tidings.Client) (err error) {
			if stream == 0 { // the other stream is deduplicated by event id only
				ctx = tidings.WithIdempotencyKey(ctx, batch[0].ID)
			}
			if len(batch) == 1 {
				_, err = c.Publish(ctx, batch[0])
			} else {
				_, err = c.PublishBatch(ctx, batch)
			}
			return err
		})
		t.runLocked(func() { t.acknowledgedCounts[stream] += len(batch) })
		r.acknowledgedCount.Add(int64(len(batch)))
		// After an outage, the publisher catches up on at most 5 seconds of its schedule.
		next = next.Add(max(time.Duration(float64(len(batch))/eventsPerSecond*float64(time.Second)), time.Since(next)-5*time.Second))
	}
}

// verifyFeed reads a tenant's feed until it has reached the end after the last publish.
func (r *testRun) verifyFeed(t *tenant) {
	var nextIndexes watermark
	skipTo := func(stream, index int) {
		for ; nextIndexes[stream] < index; nextIndexes[stream]++ {
			if e := (event{t.name, stream, nextIndexes[stream]}); !t.isSuppressionRequested(e) {
				r.report.addViolation(feedCompleteness, "the feed skipped event %s", e.formatID())
			}
		}
	}
	page := tidings.Page[tidings.PublicEvent]{}
	for isFinalPass := false; !isFinalPass || page.HasMore; time.Sleep(20 * time.Millisecond) {
		isFinalPass = r.isPublishingDone.Load()
		startedAt, query := time.Now(), tidings.FeedQuery{Cursor: page.NextCursor, Limit: 1000, Wait: tidings.Duration(300 * time.Millisecond)}
		r.callWithRetry(t, failoverTimeout, func(ctx context.Context, c *tidings.Client) (err error) {
			page, err = c.Feed(ctx, query)
			return err
		})
		for _, body := range page.Data {
			e, ok := r.verifyEvent(t, body)
			if !ok {
				continue
			}
			t.mu.Lock()
			if s := t.suppressions[e.getSubject()]; s != nil && s.effectiveFrom != nil && s.acknowledgedAt.Before(startedAt) {
				r.report.addViolation(configPropagation, "the feed returned event %s after its subject was suppressed", e.formatID())
			}
			if e.index < nextIndexes[e.stream] {
				r.report.addViolation(feedCompleteness, "the feed returned event %s twice or out of order", e.formatID())
			}
			skipTo(e.stream, e.index)
			nextIndexes[e.stream] = max(nextIndexes[e.stream], e.index+1)
			t.mu.Unlock()
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for stream, startedCount := range t.startedCounts {
		skipTo(stream, startedCount)
	}
}
