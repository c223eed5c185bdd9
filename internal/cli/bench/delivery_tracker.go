package bench

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"
)

// Bit flags of one delivery. They can be set in either order.
const (
	flagAcknowledged = 1 << iota
	flagReceived
)

// A deliveryTracker records the state of every delivery of a run, in one byte each. It is safe for concurrent use.
type deliveryTracker struct {
	options   *Options
	startedAt time.Time

	mu                                  sync.Mutex
	deliveryFlags                       []byte // index = eventIndex*Fanout + the destination's index within its tenant
	counts                              Result // counts.Lost is the number of acknowledged deliveries not yet received
	publishLatencies, arrivalLatencies  histogram
	publishEndOffset, lastArrivalOffset time.Duration
}

func newDeliveryTracker(options *Options) *deliveryTracker {
	return &deliveryTracker{options: options, startedAt: time.Now()}
}

func (t *deliveryTracker) getElapsed() time.Duration { return time.Since(t.startedAt) }

// allocateEventIndexes reserves the event indexes of one publish request, and returns the first.
func (t *deliveryTracker) allocateEventIndexes() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	firstIndex := len(t.deliveryFlags) / t.options.Fanout
	t.deliveryFlags = append(t.deliveryFlags, make([]byte, t.options.Batch*t.options.Fanout)...)
	return firstIndex
}

// recordPublishResult records the result of a publish request. If err is not nil, the events may still be delivered.
func (t *deliveryTracker) recordPublishResult(firstEvent eventStamp, err error) {
	latency, options := t.getElapsed()-firstEvent.sentOffset, t.options
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		t.counts.FailedEvents += options.Batch
		t.counts.FirstPublishError = cmp.Or(t.counts.FirstPublishError, err.Error())
		return
	}
	t.counts.Published += options.Batch
	t.publishLatencies.recordSample(latency)
	for i := firstEvent.eventIndex * options.Fanout; i < (firstEvent.eventIndex+options.Batch)*options.Fanout; i++ {
		t.deliveryFlags[i] |= flagAcknowledged
		if t.deliveryFlags[i]&flagReceived == 0 {
			t.counts.Lost++
		}
	}
}

func (t *deliveryTracker) recordDelivery(stamp eventStamp, destinationIndex int, protocol string) {
	now, options := t.getElapsed(), t.options
	t.mu.Lock()
	defer t.mu.Unlock()
	isAllocated := stamp.eventIndex >= 0 && stamp.eventIndex < len(t.deliveryFlags)/options.Fanout
	if !isAllocated || options.getTenantIndex(stamp.eventIndex) != destinationIndex/options.Fanout {
		t.counts.UnexpectedRequests++
		return
	}
	flags := &t.deliveryFlags[stamp.eventIndex*options.Fanout+destinationIndex%options.Fanout]
	if *flags&flagReceived != 0 {
		t.counts.Duplicates++
		return
	}
	*flags |= flagReceived
	if *flags&flagAcknowledged != 0 {
		t.counts.Lost--
	}
	t.counts.Delivered++
	t.counts.Protocol, t.lastArrivalOffset = protocol, max(t.lastArrivalOffset, now)
	t.arrivalLatencies.recordSample(now - stamp.sentOffset)
}

func (t *deliveryTracker) recordUnexpectedRequest() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts.UnexpectedRequests++
}

func (t *deliveryTracker) recordBadSignature(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts.BadSignatures++
	t.counts.FirstBadSignature = cmp.Or(t.counts.FirstBadSignature, err.Error())
}

// recordPublishEnd records the end of the publish phase, and returns the number of deliveries not yet received.
func (t *deliveryTracker) recordPublishEnd() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.publishEndOffset = max(t.getElapsed(), t.options.Duration)
	return t.counts.Lost
}

// waitForDeliveries returns when all deliveries are received, or none has been received for options.Wait. The timeout
// restarts at each delivery, so that a backlog is not counted as lost.
func (t *deliveryTracker) waitForDeliveries(ctx context.Context) error {
	for t.shouldKeepWaiting() && sleepUnlessCancelled(ctx, 10*time.Millisecond) {
		continue
	}
	return ctx.Err()
}

func (t *deliveryTracker) shouldKeepWaiting() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts.Lost > 0 && t.getElapsed()-max(t.publishEndOffset, t.lastArrivalOffset) < t.options.Wait
}

func (t *deliveryTracker) buildResult() Result {
	t.mu.Lock()
	defer t.mu.Unlock()
	result, options := t.counts, t.options
	result.PublishSeconds, result.DeliverSeconds = t.publishEndOffset.Seconds(), max(t.publishEndOffset, t.lastArrivalOffset).Seconds()
	result.PublishedPerSecond = float64(result.Published) / result.PublishSeconds
	result.DeliveredPerSecond = float64(result.Delivered) / result.DeliverSeconds
	result.PublishLatency, result.ArrivalLatency = t.publishLatencies.summarizeLatency(), t.arrivalLatencies.summarizeLatency()
	scheduledCount := int(math.Floor(options.Rate*options.Duration.Seconds()/float64(options.Batch))) * options.Batch
	result.Unsent = max(0, scheduledCount-result.Published-result.FailedEvents)
	return result
}
