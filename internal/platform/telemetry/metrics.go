package telemetry

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tidings/tidings"
)

// Metrics are one server's Prometheus metrics. No label identifies a tenant or a destination,
// so cardinality is bounded. A nil *Metrics records nothing.
type Metrics struct {
	registry *prometheus.Registry

	acceptedEvents    prometheus.Counter
	rejectedPublishes *prometheus.CounterVec
	commitDuration    prometheus.Histogram
	commitFailures    prometheus.Counter

	attempts            *prometheus.CounterVec
	attemptDuration     prometheus.Histogram
	inFlightAttempts    prometheus.Gauge
	succeededDeliveries prometheus.Counter
	failedDeliveries    *prometheus.CounterVec
	deliveryLatency     prometheus.Histogram

	nodeCount         prometheus.Gauge
	dispatchPaused    prometheus.Gauge
	jobFailures       *prometheus.CounterVec
	invalidOutboxRows prometheus.Gauge
}

// NewMetrics returns metrics with a private registry. Each scrape calls readBacklog, which must
// return when its context is cancelled.
func NewMetrics(version string, now func() time.Time, readBacklog func(context.Context) (Backlog, error)) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		&backlogCollector{now: now, readBacklog: readBacklog, lastSample: backlogSample{sampledAt: now()}},
	)
	factory := promauto.With(registry)
	newCounter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	newCounterVec := func(label, name, help string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	newGauge := func(name, help string) prometheus.Gauge {
		return factory.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	newHistogram := func(name, help string, buckets ...float64) prometheus.Histogram {
		return factory.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	}
	factory.NewGauge(prometheus.GaugeOpts{
		Name: "tidings_build_info", Help: "Constant 1, labelled with the server version.", ConstLabels: prometheus.Labels{"version": version},
	}).Set(1)

	m := &Metrics{
		registry:          registry,
		acceptedEvents:    newCounter("tidings_events_accepted_total", "Events committed to the database."),
		rejectedPublishes: newCounterVec("code", "tidings_publishes_refused_total", "Publish requests rejected, by problem code."),
		commitDuration: newHistogram("tidings_commit_duration_seconds", "Duration of group commits.",
			.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10),
		commitFailures: newCounter("tidings_commit_failures_total", "Group commits that failed."),
		attempts:       newCounterVec("outcome", "tidings_attempts_total", "Delivery attempts, by response status class or failure type."),
		attemptDuration: newHistogram("tidings_attempt_duration_seconds", "Duration of delivery attempts.",
			.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 15, 30),
		inFlightAttempts:    newGauge("tidings_attempts_in_flight", "Delivery attempts in flight on this node."),
		succeededDeliveries: newCounter("tidings_deliveries_succeeded_total", "Deliveries that succeeded."),
		failedDeliveries:    newCounterVec("reason", "tidings_deliveries_failed_total", "Deliveries that failed permanently, by reason."),
		deliveryLatency: newHistogram("tidings_delivery_latency_seconds", "Time from event acceptance to successful delivery, including retries.",
			.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 60, 600, 3600, 21600, 86400),
		nodeCount:         newGauge("tidings_nodes", "Live nodes in this node's membership view."),
		dispatchPaused:    newGauge("tidings_dispatch_paused", "1 while dispatch is paused after a restore, otherwise 0."),
		jobFailures:       newCounterVec("task", "tidings_job_failures_total", "Failed background job steps, by task."),
		invalidOutboxRows: newGauge("tidings_outbox_invalid_rows", "Outbox rows whose error column is set."),
	}
	m.initializeAlertSeries()
	return m
}

// initializeAlertSeries creates the series used by alert rules with value 0, because increase() does not
// count the first sample of a new series.
func (m *Metrics) initializeAlertSeries() {
	for _, reason := range tidings.Reasons() {
		m.failedDeliveries.WithLabelValues(string(reason))
	}
	for _, code := range []tidings.Code{tidings.CodeUnavailable, tidings.CodeInternal} {
		m.rejectedPublishes.WithLabelValues(string(code))
	}
	for _, class := range statusClasses {
		m.attempts.WithLabelValues(class)
	}
}

// NewHandler returns the scrape handler. The caller must authenticate requests.
func (m *Metrics) NewHandler() http.Handler {
	if m == nil {
		return http.NotFoundHandler()
	}
	// The response is a few kilobytes, while a gzip writer allocates about a megabyte.
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{DisableCompression: true})
}

// AddAcceptedEvents counts committed events.
func (m *Metrics) AddAcceptedEvents(eventCount int) {
	if m != nil {
		m.acceptedEvents.Add(float64(eventCount))
	}
}

// AddRejectedPublish counts a publish request that was rejected with code.
func (m *Metrics) AddRejectedPublish(code tidings.Code) {
	if m != nil {
		m.rejectedPublishes.WithLabelValues(string(code)).Inc()
	}
}

// ObserveCommit records a group commit.
func (m *Metrics) ObserveCommit(duration time.Duration, hasFailed bool) {
	if m == nil {
		return
	}
	m.commitDuration.Observe(duration.Seconds())
	if hasFailed {
		m.commitFailures.Inc()
	}
}

// ObserveAttempt records a completed delivery attempt.
func (m *Metrics) ObserveAttempt(status int, failure tidings.Failure, duration time.Duration) {
	if m == nil {
		return
	}
	m.attempts.WithLabelValues(getOutcomeLabel(status, failure)).Inc()
	m.attemptDuration.Observe(duration.Seconds())
}

// ObserveResult records a delivery that succeeded or failed permanently. It ignores the pending state.
func (m *Metrics) ObserveResult(state tidings.DeliveryState, reason tidings.Reason, sinceAccepted time.Duration) {
	if m == nil {
		return
	}
	switch state {
	case tidings.Succeeded:
		m.succeededDeliveries.Inc()
		m.deliveryLatency.Observe(max(0, sinceAccepted).Seconds()) // another node's clock may be ahead
	case tidings.Failed:
		m.failedDeliveries.WithLabelValues(string(reason)).Inc()
	}
}

// SetInFlightCount sets the number of in-flight attempts.
func (m *Metrics) SetInFlightCount(attemptCount int) {
	if m != nil {
		m.inFlightAttempts.Set(float64(attemptCount))
	}
}

// SetNodeCount sets the number of live nodes.
func (m *Metrics) SetNodeCount(nodeCount int) {
	if m != nil {
		m.nodeCount.Set(float64(nodeCount))
	}
}

// SetDispatchPaused sets whether dispatch is paused.
func (m *Metrics) SetDispatchPaused(isPaused bool) {
	switch {
	case m == nil:
	case isPaused:
		m.dispatchPaused.Set(1)
	default:
		m.dispatchPaused.Set(0)
	}
}

// AddJobFailure counts a failed step of a background job. The label is named "task", because
// Prometheus reserves "job".
func (m *Metrics) AddJobFailure(job string) {
	if m != nil {
		m.jobFailures.WithLabelValues(job).Inc()
	}
}

// SetInvalidOutboxRowCount sets the number of outbox rows whose error column is set.
func (m *Metrics) SetInvalidOutboxRowCount(rowCount int) {
	if m != nil {
		m.invalidOutboxRows.Set(float64(rowCount))
	}
}

const outcomeSuccess = "2xx"

var statusClasses = [...]string{outcomeSuccess, "3xx", "4xx", "5xx"}

// getOutcomeLabel maps an attempt's result to a fixed set of labels, so that a receiver cannot increase cardinality.
func getOutcomeLabel(status int, failure tidings.Failure) string {
	switch {
	case failure != "":
		return string(failure)
	case status >= 200 && status < 600:
		return statusClasses[status/100-2]
	default:
		return "other"
	}
}
