package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// SourceMetrics are those of one broker source.
type SourceMetrics struct {
	isUp              prometheus.Gauge
	accepted, invalid prometheus.Counter
}

// RegisterSourceMetrics adds the metrics of the source with the given name, which must be unique.
func (m *Metrics) RegisterSourceMetrics(name string) SourceMetrics {
	factory := promauto.With(prometheus.WrapRegistererWith(prometheus.Labels{"source": name}, m.registry))
	messages := factory.NewCounterVec(prometheus.CounterOpts{Name: "tidings_source_messages_total", Help: "Broker messages stored, by outcome."}, []string{"outcome"})
	return SourceMetrics{
		isUp:     factory.NewGauge(prometheus.GaugeOpts{Name: "tidings_source_up", Help: "0 while this node cannot consume from the source's broker, otherwise 1."}),
		accepted: messages.WithLabelValues("accepted"),
		invalid:  messages.WithLabelValues("invalid"),
	}
}

// SetUp records whether the broker is usable.
func (m SourceMetrics) SetUp(isUp bool) {
	if isUp {
		m.isUp.Set(1)
	} else {
		m.isUp.Set(0)
	}
}

// AddMessages counts the messages of a stored batch. acceptedCount includes duplicates.
func (m SourceMetrics) AddMessages(acceptedCount, invalidCount int) {
	m.accepted.Add(float64(acceptedCount))
	m.invalid.Add(float64(invalidCount))
}
