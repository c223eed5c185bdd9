package receiver

import (
	"context"
	"fmt"
	"iter"

	"github.com/tidings/tidings"
)

// A Gap is a range of events that the feed no longer contains, because the cursor expired or this is
// the first sync. The events that the feed still contains are in the Store before Resync is called.
type Gap struct {
	// First is true if the Store had no cursor: the receiver is new, and has missed no events.
	First bool
	// Open iterates over the latest event of each open condition. The server is queried when iteration
	// starts, so a condition that the receiver recorded as open before then and is not listed has closed.
	Open iter.Seq2[Event, error]
}

// resyncAfterGap keeps previousCursor stored until Resync succeeds, so that the gap is detected again after a
// crash. endCursor is read before the conditions are listed, so that no later change is missed.
func (r *Reconciler) resyncAfterGap(ctx context.Context, query tidings.FeedQuery, previousCursor string) error {
	var endCursor string
	query.Wait = 0
	err := r.readFeed(ctx, query, func(events []Event, nextCursor string) error {
		endCursor = nextCursor
		return r.Store.Advance(ctx, events, previousCursor)
	})
	if err != nil {
		return err
	}
	var listErr error // checked here too, because a Resync that ignores it has seen an incomplete list
	openConditions := func(yield func(Event, error) bool) {
		listErr = r.listOpenConditions(ctx, yield)
		if listErr != nil {
			listErr = fmt.Errorf("list the open conditions: %w", listErr)
			yield(Event{}, listErr)
		}
	}
	if err := r.Resync(ctx, Gap{First: previousCursor == "", Open: openConditions}); err != nil {
		return fmt.Errorf("resync: %w", err)
	}
	if listErr != nil {
		return fmt.Errorf("resync: %w", listErr)
	}
	if err := r.Store.Advance(ctx, nil, endCursor); err != nil {
		return fmt.Errorf("store the cursor: %w", err)
	}
	return nil
}

func (r *Reconciler) listOpenConditions(ctx context.Context, yield func(Event, error) bool) error {
	query := tidings.ConditionQuery{Limit: r.Query.Limit, Destination: r.Query.Destination}
	for {
		page, err := r.Client.Conditions(ctx, query)
		if err != nil {
			return err
		}
		events, err := r.decodePage(page.Page, query.Cursor)
		if err != nil {
			return err
		}
		for _, e := range events {
			if err := r.Receiver.Validate(e); err != nil {
				return fmt.Errorf("%s: %w", e.Key, err)
			}
			if !yield(e, nil) {
				return nil
			}
		}
		if !page.HasMore {
			return nil
		}
		query.Cursor = page.NextCursor
	}
}
