package server

import (
	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/sink"
	"github.com/tidings/tidings/internal/sink/chat"
	"github.com/tidings/tidings/internal/sink/kafka"
	"github.com/tidings/tidings/internal/sink/nats"
	"github.com/tidings/tidings/internal/sink/rabbitmq"
	"github.com/tidings/tidings/internal/sink/s3"
	"github.com/tidings/tidings/internal/sink/sqs"
	"github.com/tidings/tidings/internal/sink/webhook"
)

// newSinkRegistry registers the driver of every destination kind, in display order.
func newSinkRegistry(client *egress.Client, brokerPool *sink.BrokerPool, eventCatalog *catalog.Catalog) sink.Registry {
	return sink.Registry{
		webhook.NewDriver(client),
		chat.NewSlackDriver(client, eventCatalog),
		chat.NewDiscordDriver(client, eventCatalog),
		kafka.NewDriver(client, brokerPool),
		nats.NewDriver(client, brokerPool),
		rabbitmq.NewDriver(client, brokerPool),
		sqs.NewDriver(client),
		s3.NewDriver(client),
	}
}
