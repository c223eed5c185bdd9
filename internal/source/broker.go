package source

import (
	"context"

	"github.com/tidings/tidings/internal/source/eventformat"
)

// Pseudo-headers expose what a broker knows about a message to a source's selectors.
const (
	// TopicHeader is the Kafka topic, NATS subject or RabbitMQ routing key.
	TopicHeader = ":topic"
	// KeyHeader is the Kafka record key or SQS message group. It is the default ordering key.
	KeyHeader = ":key"
)

// A Message is what a broker delivered, in a form that is common to all brokers.
type Message struct {
	Body    []byte
	Headers eventformat.Headers
	// Identity is the same for every delivery of the message, and differs from that of any other message
	// with the same body, even in a recreated topic. It is empty if the broker gives none.
	Identity string
	// Position tells an operator where the message was.
	Position string
}

// A Broker is the settings of one topic, stream or queue.
type Broker interface {
	// OpenSubscription connects. A batch of the subscription has at most maxBatchSize messages.
	OpenSubscription(ctx context.Context, maxBatchSize int) (Subscription, error)
}

// A Subscription is used by one goroutine, and is closed after any error.
type Subscription interface {
	// FetchBatch waits a bounded time for messages, and returns them in the broker's order.
	// It is not called again until a batch that is not empty has been acknowledged.
	FetchBatch(ctx context.Context) ([]Message, error)
	// AcknowledgeBatch acknowledges every message of the latest batch.
	AcknowledgeBatch(ctx context.Context) error
	// Close returns the unacknowledged messages to the broker.
	Close()
}
