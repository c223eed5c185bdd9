package telemetry

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// An EmailOutcome is the result of processing one queued email.
type EmailOutcome string

// The values of the label outcome.
const (
	EmailSent      EmailOutcome = "sent"
	EmailDeferred  EmailOutcome = "deferred" // failed, and will be retried
	EmailRejected  EmailOutcome = "rejected"
	EmailExpired   EmailOutcome = "expired"
	EmailCancelled EmailOutcome = "cancelled" // the address or its tenant was removed
)

// EmailMetrics exist only on a server that sends email.
type EmailMetrics struct{ outcomes *prometheus.CounterVec }

// RegisterEmailMetrics adds the email metrics. Each scrape calls countQueuedEmails.
func (m *Metrics) RegisterEmailMetrics(countQueuedEmails func() (int, error)) EmailMetrics {
	factory := promauto.With(m.registry)
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "tidings_emails_queued", Help: "Alert emails that wait to be sent."}, func() float64 {
		emailCount, err := countQueuedEmails()
		if err != nil {
			return math.NaN()
		}
		return float64(emailCount)
	})
	outcomes := factory.NewCounterVec(prometheus.CounterOpts{Name: "tidings_emails_total", Help: "Alert email attempts, by outcome."}, []string{"outcome"})
	for _, outcome := range []EmailOutcome{EmailSent, EmailDeferred, EmailRejected, EmailExpired, EmailCancelled} {
		outcomes.WithLabelValues(string(outcome))
	}
	return EmailMetrics{outcomes}
}

// AddOutcome counts one processed email.
func (m EmailMetrics) AddOutcome(outcome EmailOutcome) {
	m.outcomes.WithLabelValues(string(outcome)).Inc()
}
