package server

import (
	"fmt"

	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/service"
	"github.com/tidings/tidings/internal/source"
	"github.com/tidings/tidings/internal/source/outbox"
)

// sourceDecoders has an entry for each kind in the configuration file's sources list.
var sourceDecoders = map[string]sourceDecoder{
	"kafka":    decodeKafkaSource,
	"nats":     decodeNATSSource,
	"rabbitmq": decodeRabbitMQSource,
	"sqs":      decodeSQSSource,
}

// newSources returns the event sources that config enables.
func newSources(config *Config, metrics *telemetry.Metrics, eventService *service.Service) (sources []source.Source, err error) {
	if config.Outbox != "" {
		outboxSource, err := outbox.New(config.Outbox, int(config.Limits.MaxEvent), metrics, config.Log)
		if err != nil {
			return nil, fmt.Errorf("--outbox: %w", err)
		}
		sources = append(sources, outboxSource)
	}
	for _, newSource := range config.Sources {
		eventSource, err := newSource(config, metrics, eventService)
		if err != nil {
			return nil, err
		}
		sources = append(sources, eventSource)
	}
	return sources, nil
}
