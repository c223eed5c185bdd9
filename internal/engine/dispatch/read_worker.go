package dispatch

import (
	"context"
	"errors"

	"github.com/tidings/tidings/internal/domain"
)

type readStep int

const (
	stepLoadDestinations readStep = iota
	stepPeekQueues
	stepLoadJobs
)

// A readBatch belongs to the read worker from its submission until the event loop receives it back.
type readBatch struct {
	step     readStep
	requests []*readRequest
}

// A readRequest holds the parameters and results of the steps for one destination.
type readRequest struct {
	key    domain.DestinationKey
	loaded destinationWithHealth // Destination is nil if the tenant is deleted

	peekLimit    int
	entries      []queueEntry
	groupLimits  map[domain.OrderingHash]int
	groupEntries groupEntries

	selectedKeys     []domain.DeliveryKey
	jobs             []domain.Job
	unreadableEvents []domain.Seq // selected, but their queue rows are on a corrupt page

	err           error
	hasInvalidRow bool // err is specific to this destination
}

func (d *Dispatcher) runReadWorker(ctx context.Context) {
	failures := d.failures.NewFailureLog("queue_read", "cannot read the queue; deliveries are delayed until the database recovers")
	for batch := range d.pendingReads {
		err := d.executeOrSplitStep(ctx, batch.step, batch.requests)
		failures.RecordResult(ctx, err)
		if err != nil {
			for _, request := range batch.requests {
				request.err = err
			}
		}
		d.finishedReads <- batch
	}
}

// executeOrSplitStep repeats a failed step for each request separately, so that an invalid row delays only its own destination.
// It returns only errors that affect all destinations.
func (d *Dispatcher) executeOrSplitStep(ctx context.Context, step readStep, requests []*readRequest) error {
	err := d.executeStep(ctx, step, requests)
	if errors.Is(err, domain.ErrCorrupt) && step == stepLoadJobs && len(requests) == 1 {
		err = d.loadJobsSeparately(ctx, requests[0])
	}
	if err == nil || errors.Is(err, errUnavailable) || ctx.Err() != nil {
		return err
	}
	if len(requests) == 1 {
		d.logReadError("cannot read the rows of a destination; its deliveries are delayed", requests[0], err)
		requests[0].err, requests[0].hasInvalidRow = err, true
		return nil
	}
	for i := range requests {
		if err := d.executeOrSplitStep(ctx, step, requests[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

func (d *Dispatcher) executeStep(ctx context.Context, step readStep, requests []*readRequest) error {
	switch step {
	case stepLoadDestinations:
		return d.loadDestinations(ctx, requests)
	case stepPeekQueues:
		return d.peekQueues(ctx, requests)
	default:
		return d.loadJobs(ctx, requests)
	}
}

func (d *Dispatcher) loadDestinations(ctx context.Context, requests []*readRequest) error {
	keys := make([]domain.DestinationKey, len(requests))
	for i, request := range requests {
		keys[i] = request.key
	}
	destinations, err := d.storage.LoadDestinations(ctx, keys)
	if err != nil {
		return err
	}
	for _, request := range requests {
		request.loaded = destinations[request.key]
	}
	return nil
}

func (d *Dispatcher) peekQueues(ctx context.Context, requests []*readRequest) error {
	limits := make(map[domain.DestinationKey]int, len(requests))
	groupLimits := map[domain.DestinationKey]map[domain.OrderingHash]int{}
	for _, request := range requests {
		if request.peekLimit > 0 {
			limits[request.key] = request.peekLimit
		}
		if len(request.groupLimits) > 0 {
			groupLimits[request.key] = request.groupLimits
		}
	}
	entries, err := d.storage.PeekQueues(ctx, limits)
	if err != nil {
		return err
	}
	entriesByGroup, err := d.storage.PeekOrderingGroups(ctx, groupLimits)
	if err != nil {
		return err
	}
	for _, request := range requests {
		request.entries, request.groupEntries = entries[request.key], entriesByGroup[request.key]
	}
	return nil
}

func (d *Dispatcher) loadJobs(ctx context.Context, requests []*readRequest) error {
	var keys []domain.DeliveryKey
	destinations := make(map[domain.DestinationKey]destinationWithHealth, len(requests))
	requestsByKey := make(map[domain.DestinationKey]*readRequest, len(requests))
	for _, request := range requests {
		keys = append(keys, request.selectedKeys...)
		destinations[request.key], requestsByKey[request.key] = request.loaded, request
	}
	jobs, err := d.storage.LoadJobs(ctx, keys, destinations)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		request := requestsByKey[job.Destination.Key]
		request.jobs = append(request.jobs, job)
	}
	return nil
}
