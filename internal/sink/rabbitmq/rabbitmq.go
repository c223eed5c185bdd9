// Package rabbitmq is the driver that publishes to a RabbitMQ exchange or queue.
package rabbitmq

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/broker/amqpclient"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/sink"
)

// maxNameBytes is the limit of an AMQP short string.
const maxNameBytes = 255

var descriptor = sink.Descriptor{
	Kind: tidings.RabbitMQ, Label: "RabbitMQ", IsSigned: true, IsBroker: true,
	URLHelp: "amqps://host:5671/virtual-host, with commas between several hosts.",
	Fields: []sink.Field{
		{Name: "queue", Label: "Queue", Help: "Set either a queue or an exchange. It must exist.", IsPerMessage: true},
		// The exchange is not IsPerMessage, because a missing one closes the channel.
		{Name: "exchange", Label: "Exchange", Help: "It must route each message to at least one queue."},
		{Name: "routingKey", Label: "Routing key", Help: "For an exchange. Default: the event's type.", IsPerMessage: true},
		sink.UsernameField,
		sink.PasswordField,
	},
}

// NewDriver returns the driver of the rabbitmq kind.
func NewDriver(client *egress.Client, pool *sink.BrokerPool) sink.Driver {
	protocol := sink.BrokerProtocol{Descriptor: descriptor, Schemes: amqpclient.Schemes, CheckFields: checkFields, OpenProducer: openProducer}
	return sink.NewBrokerDriver(protocol, client, pool)
}

func checkFields(fields map[string]string) error {
	for _, name := range []string{"queue", "exchange", "routingKey"} {
		if len(fields[name]) > maxNameBytes {
			return sink.NewFieldError(name, "the value is too long: the limit is %d bytes", maxNameBytes)
		}
	}
	// A routing key alone names a queue, through the default exchange.
	switch hasQueue, hasRoute := fields["queue"] != "", fields["exchange"] != "" || fields["routingKey"] != ""; {
	case !hasQueue && !hasRoute:
		return sink.NewFieldError("queue", "is required, unless exchange is set")
	case hasQueue && hasRoute:
		return sink.NewFieldError("queue", "cannot be combined with exchange or routingKey: remove one")
	default:
		return sink.RequireFieldPair(fields, "username", "password")
	}
}
