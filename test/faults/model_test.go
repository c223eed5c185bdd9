//go:build linux

package faults

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidings/tidings"
)

const (
	tenantCount = 6
	// streamCount is the number of publishers per tenant. Each has at most one request in flight.
	streamCount = 2

	defaultType, flaggedType = "order.created", "order.flagged"
	orderedEventInterval     = 100
)

// An event is identified by its tenant, stream and index. Its content is derived from those, so events are not stored.
type event struct {
	tenant        string
	stream, index int
}

func (e event) formatID() string { return fmt.Sprintf("%s-%d-%d", e.tenant, e.stream, e.index) }

func parseEventID(id string) (e event, ok bool) {
	parts := strings.Split(id, "-")
	if len(parts) != 3 {
		return e, false
	}
	e.tenant = parts[0]
	e.stream, _ = strconv.Atoi(parts[1])
	e.index, _ = strconv.Atoi(parts[2])
	return e, e.formatID() == id && e.stream < streamCount
}

func (e event) isFlagged() bool { return e.index%5 == 3 }

func (e event) isOrdered() bool { return e.index%orderedEventInterval == 0 }

// getSubject is "" for nine events in ten. Each subject occurs in 100 events, within one range of 1,000 indexes of a stream.
func (e event) getSubject() string {
	if e.index%10 != 3 {
		return ""
	}
	return fmt.Sprintf("person %d of stream %d", e.index/1000, e.stream)
}

// buildData returns JSON whose bytes would change if it were decoded and re-encoded.
func (e event) buildData() []byte {
	return fmt.Appendf(nil, `{"z": 1.10,"n":%d, "big":9007199254740995,"a":"<\u0026>"}`, e.index)
}

func (e event) buildEvent() tidings.Event {
	result := tidings.Event{ID: e.formatID(), Type: defaultType, Data: e.buildData()}
	if e.isFlagged() {
		result.Type = flaggedType
	}
	if e.isOrdered() {
		result.OrderingKey = strconv.Itoa(e.stream)
	}
	if subject := e.getSubject(); subject != "" {
		result.Subjects = []string{subject}
	}
	return result
}

// A watermark holds, for each stream, the index of the first event that cannot have been dispatched yet.
// A change must apply to every event from that index on, so no check depends on timing.
type watermark [streamCount]int

func (w *watermark) coversEvent(e event) bool { return w != nil && e.index >= w[e.stream] }

// A tenant is the reference model of one tenant: its acknowledged operations, and the requests that its receivers got.
type tenant struct {
	name         string
	destinations []*destination

	mu                 sync.Mutex
	startedCounts      watermark // per stream, the number of events whose publish has started
	acknowledgedCounts watermark // per stream, the number of acknowledged events
	pausedFrom         *watermark
	suppressions       map[string]*suppression
}

type suppression struct {
	requestedFrom  watermark  // earlier events were acknowledged, and therefore routed, before the suppression was requested
	effectiveFrom  *watermark // nil until the suppression is acknowledged
	acknowledgedAt time.Time
}

// getWatermark returns the first events that a change acknowledged now must apply to. The caller must hold t.mu.
func (t *tenant) getWatermark() *watermark {
	if t.pausedFrom != nil {
		return t.pausedFrom
	}
	return new(t.startedCounts)
}

// iterateEvents yields every event whose publish has started. The caller must hold t.mu.
func (t *tenant) iterateEvents(yield func(event) bool) {
	for stream, startedCount := range t.startedCounts {
		for index := range startedCount {
			if !yield(event{t.name, stream, index}) {
				return
			}
		}
	}
}

// isSuppressionRequested reports whether a suppression was requested for the subject of e. The caller must hold t.mu.
func (t *tenant) isSuppressionRequested(e event) bool { return t.suppressions[e.getSubject()] != nil }

// isRoutingRequired reports whether no suppression can have prevented the routing of e. The caller must hold t.mu.
func (t *tenant) isRoutingRequired(e event) bool {
	s := t.suppressions[e.getSubject()]
	return s == nil || !s.requestedFrom.coversEvent(e)
}

// A receiverBehavior determines a receiver's responses, and is also its destination's id.
type receiverBehavior string

const (
	healthy      receiverBehavior = "healthy"
	flaky        receiverBehavior = "flaky" // is subscribed only to flagged events
	unresponsive receiverBehavior = "unresponsive"
)

// A destination is guarded by its tenant's lock.
type destination struct {
	tenant   *tenant
	behavior receiverBehavior

	secrets    []signingSecret
	isRotating bool
	// unverifiedRequests holds requests that may be signed with a secret whose rotation response has not arrived yet.
	unverifiedRequests []signedRequest

	countsByStream [streamCount][]deliveryCounts
}

func (d *destination) String() string { return d.tenant.name + "/" + string(d.behavior) }

func (d *destination) isSubscribedTo(e event) bool { return d.behavior != flaky || e.isFlagged() }

type signingSecret struct {
	value         string
	effectiveFrom *watermark
}

// deliveryCounts is the state kept per delivery. Its counters saturate, so that it fits in three bytes.
type deliveryCounts struct {
	requestCount, acceptedCount, listedCount uint8
}

func (d *destination) getCounts(e event) *deliveryCounts {
	list := &d.countsByStream[e.stream]
	if missing := e.index + 1 - len(*list); missing > 0 {
		*list = append(*list, make([]deliveryCounts, missing)...)
	}
	return &(*list)[e.index]
}

func incrementSaturating(count *uint8) { *count = min(*count, 254) + 1 }
