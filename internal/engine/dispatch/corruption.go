package dispatch

import (
	"context"
	"errors"

	"github.com/tidings/tidings/internal/domain"
)

// maxUnreadableEvents bounds the deliveries that the reads of one destination skip.
const maxUnreadableEvents = 4096

// loadJobsSeparately loads the selected jobs of request one by one, so that a corrupt page affects only the deliveries on it.
// A job whose event is unreadable has no Data, and so fails as event_corrupt. If its queue row is too, it can only be skipped.
func (d *Dispatcher) loadJobsSeparately(ctx context.Context, request *readRequest) error {
	destinations := map[domain.DestinationKey]destinationWithHealth{request.key: request.loaded}
	for _, key := range request.selectedKeys {
		keys := []domain.DeliveryKey{key}
		jobs, err := d.storage.LoadJobs(ctx, keys, destinations)
		if errors.Is(err, domain.ErrCorrupt) {
			d.logReadError("a delivery is on a corrupt database page, and cannot be sent", request, err, "delivery", key.FormatID())
			jobs, err = d.storage.LoadJobsWithoutEvents(ctx, keys, destinations)
		}
		switch {
		case errors.Is(err, domain.ErrCorrupt):
			request.unreadableEvents = append(request.unreadableEvents, key.Event)
		case err != nil:
			return err
		default:
			request.jobs = append(request.jobs, jobs...)
		}
	}
	return nil
}

func (d *Dispatcher) logReadError(message string, request *readRequest, err error, attributes ...any) {
	if destination := request.loaded.Destination; destination != nil {
		attributes = append(attributes, "tenant", destination.Tenant, "destination", destination.ID)
	}
	d.log.Error(message, append(attributes, "destinationKey", int64(request.key), "error", err)...)
	d.metrics.AddJobFailure("queue_read")
}

// skipUnreadableEvents excludes events from the reads of q until it is evicted. Later deliveries of their ordering groups keep waiting.
func (d *Dispatcher) skipUnreadableEvents(q *destinationQueue, events []domain.Seq) {
	for _, seq := range events {
		if run := q.read.runsByFollower[seq]; run != nil {
			run.isClosed = true
		}
		if len(q.unreadableEvents) >= maxUnreadableEvents {
			q.rateLimiter.blockUntil(d.now.Add(invalidRowRetryDelay))
			continue
		}
		if q.unreadableEvents == nil {
			q.unreadableEvents = map[domain.Seq]bool{}
		}
		q.unreadableEvents[seq] = true
		q.nextDue.lowerTo(d.now)
	}
}
