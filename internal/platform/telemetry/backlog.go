package telemetry

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// A Backlog summarizes the pending deliveries of all nodes.
type Backlog struct {
	PendingCount int64
	OldestDueAt  time.Time // zero if no delivery is due
}

// backlogTimeout is below Prometheus's default scrape timeout of 10s.
const backlogTimeout = 3 * time.Second

var (
	pendingDesc = prometheus.NewDesc("tidings_deliveries_pending",
		"Pending deliveries on all nodes.", nil, nil)
	oldestDueDesc = prometheus.NewDesc("tidings_oldest_due_age_seconds",
		"Time since the oldest due delivery became due, or 0 if none is due.", nil, nil)
	sampleAgeDesc = prometheus.NewDesc("tidings_backlog_reading_age_seconds",
		"Time since the backlog was last read from the database.", nil, nil)
	databaseUpDesc = prometheus.NewDesc("tidings_database_up",
		"1 if the database query for this scrape succeeded, otherwise 0.", nil, nil)
)

type backlogSample struct {
	Backlog
	sampledAt time.Time
}

// A backlogCollector reads the backlog on each scrape. If the read fails it reports lastSample,
// so that a database outage is not reported as an empty queue.
type backlogCollector struct {
	now         func() time.Time
	readBacklog func(context.Context) (Backlog, error)

	mu         sync.Mutex
	lastSample backlogSample
}

func (c *backlogCollector) Describe(descs chan<- *prometheus.Desc) {
	descs <- pendingDesc
	descs <- oldestDueDesc
	descs <- sampleAgeDesc
	descs <- databaseUpDesc
}

func (c *backlogCollector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), backlogTimeout)
	defer cancel()
	backlog, err := c.readBacklog(ctx)

	c.mu.Lock()
	defer c.mu.Unlock()
	now, databaseUp := c.now(), 0.0
	if err == nil {
		c.lastSample, databaseUp = backlogSample{backlog, now}, 1
	}
	var oldestDueAge time.Duration
	if !c.lastSample.OldestDueAt.IsZero() {
		oldestDueAge = max(0, now.Sub(c.lastSample.OldestDueAt))
	}
	sendGauge := func(desc *prometheus.Desc, value float64) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value)
	}
	sendGauge(pendingDesc, float64(c.lastSample.PendingCount))
	sendGauge(oldestDueDesc, oldestDueAge.Seconds())
	sendGauge(sampleAgeDesc, now.Sub(c.lastSample.sampledAt).Seconds())
	sendGauge(databaseUpDesc, databaseUp)
}
