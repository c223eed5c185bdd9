package bench

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// A Result holds the measurements of a run. Except for Connections, it excludes the --hung destinations.
type Result struct {
	Profile  string `json:"profile"`
	Protocol string `json:"protocol"` // HTTP version of the received deliveries
	// Connections is the number of connections that the receiver accepted, including those of --hung destinations.
	Connections int `json:"connections"`

	Published          int     `json:"published"` // events that the server acknowledged
	PublishSeconds     float64 `json:"publishSeconds"`
	PublishedPerSecond float64 `json:"publishedPerSecond"`
	PublishLatency     Latency `json:"publishLatencyMs"` // per request

	Delivered          int     `json:"delivered"`
	DeliverSeconds     float64 `json:"deliverSeconds"` // from the first publish until the last arrival
	DeliveredPerSecond float64 `json:"deliveredPerSecond"`
	ArrivalLatency     Latency `json:"arrivalLatencyMs"` // from the start of the publish

	Lost               int `json:"lost"` // deliveries of acknowledged events that were not received
	Duplicates         int `json:"duplicates"`
	BadSignatures      int `json:"badSignatures"`
	UnexpectedRequests int `json:"strays"`  // requests without an event of the destination's tenant
	FailedEvents       int `json:"refused"` // events whose publish failed
	Unsent             int `json:"unsent"`  // events scheduled by --rate that were not sent before the run ended

	FirstPublishError string `json:"firstRefusal,omitzero"`
	FirstBadSignature string `json:"firstBadSignature,omitzero"`
}

// A Latency is in milliseconds.
type Latency struct {
	P50 float64 `json:"p50"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}

func (l Latency) String() string {
	return fmt.Sprintf("p50 %.2f ms, p99 %.2f ms, max %.2f ms", l.P50, l.P99, l.Max)
}

// CheckGuarantees returns an error if the server violated a delivery guarantee, or if nothing was measured. Duplicates and
// failed publish requests are not violations.
func (r *Result) CheckGuarantees() error {
	switch {
	case r.BadSignatures > 0:
		return fmt.Errorf("%d requests failed signature verification; first error: %s", r.BadSignatures, r.FirstBadSignature)
	case r.UnexpectedRequests > 0:
		return fmt.Errorf("%d requests contained no event of their tenant: they were misrouted, or the profile omits the data's summary field", r.UnexpectedRequests)
	case r.Lost > 0:
		return fmt.Errorf("%d deliveries of acknowledged events were not received: they are lost, or their retry delay exceeds --wait", r.Lost)
	case r.Published == 0:
		return fmt.Errorf("the server acknowledged no event, so nothing was measured (%d events failed to publish)", r.FailedEvents)
	default:
		return nil
	}
}

// PrintSummary writes the result as text.
func (r *Result) PrintSummary(w io.Writer) {
	formatCount := func(n int) string { return humanize.Comma(int64(n)) }
	formatRate := func(perSecond float64, n int, seconds float64) string {
		return fmt.Sprintf("%s per second (%s in %.1f s)", formatCount(int(math.Round(perSecond))), formatCount(n), seconds)
	}
	printLine := func(label string, value any) { fmt.Fprintf(w, "%-20s%v\n", label, value) }
	printLine("Profile", strings.TrimSuffix(r.Profile+", over "+r.Protocol, ", over "))
	printLine("Published", formatRate(r.PublishedPerSecond, r.Published, r.PublishSeconds))
	printLine("Delivered", formatRate(r.DeliveredPerSecond, r.Delivered, r.DeliverSeconds))
	printLine("Publish latency", r.PublishLatency)
	printLine("Publish to arrival", r.ArrivalLatency)
	printLine("Connections", formatCount(r.Connections))
	printLine("Lost", formatCount(r.Lost))
	printLine("Duplicates", formatCount(r.Duplicates))
	printLine("Bad signatures", formatCount(r.BadSignatures))
	if r.UnexpectedRequests > 0 {
		printLine("Unexpected requests", formatCount(r.UnexpectedRequests))
	}
	if r.FailedEvents > 0 {
		printLine("Failed to publish", fmt.Sprintf("%s; first error: %q", formatCount(r.FailedEvents), r.FirstPublishError))
	}
	if r.Unsent > 0 {
		printLine("Unsent", formatCount(r.Unsent)+": --rate exceeds the throughput of the server or of --publishers")
	}
}
