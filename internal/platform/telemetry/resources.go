package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tidings/tidings/internal/platform/fairshare"
)

func newResourceDesc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"resource"}, nil)
}

var (
	resourceCapacityDesc   = newResourceDesc("tidings_resource_capacity", "Size of a resource that tenants share on this node.")
	resourceUsageDesc      = newResourceDesc("tidings_resource_usage", "Amount of a shared resource that is in use.")
	resourceWaitsDesc      = newResourceDesc("tidings_resource_waits_total", "Times that a request waited for its share of a resource.")
	resourceRejectionsDesc = newResourceDesc("tidings_resource_rejections_total", "Requests rejected for exceeding their share of a resource.")
)

// A resourceCollector describes no metric in advance, so that several can report the same ones.
type resourceCollector func() []fairshare.Stats

func (resourceCollector) Describe(chan<- *prometheus.Desc) {}

func (listStats resourceCollector) Collect(metrics chan<- prometheus.Metric) {
	for _, stats := range listStats() {
		sendMetric := func(desc *prometheus.Desc, valueType prometheus.ValueType, value int) {
			metrics <- prometheus.MustNewConstMetric(desc, valueType, float64(value), stats.Resource)
		}
		sendMetric(resourceCapacityDesc, prometheus.GaugeValue, stats.Capacity)
		sendMetric(resourceUsageDesc, prometheus.GaugeValue, stats.Usage)
		sendMetric(resourceWaitsDesc, prometheus.CounterValue, stats.WaitCount)
		sendMetric(resourceRejectionsDesc, prometheus.CounterValue, stats.RejectionCount)
	}
}

// RegisterResources reports the result of listStats in each scrape. No resource may be registered twice.
func (m *Metrics) RegisterResources(listStats func() []fairshare.Stats) {
	if m != nil {
		m.registry.MustRegister(resourceCollector(listStats))
	}
}
