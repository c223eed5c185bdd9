// Package rabbitmq consumes a RabbitMQ queue with AMQP 0-9-1.
package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tidings/tidings/internal/platform/broker/amqpclient"
	"github.com/tidings/tidings/internal/source"
	"github.com/tidings/tidings/internal/source/eventformat"
)

const (
	pollTimeout  = time.Second
	closeTimeout = 2 * time.Second
	// batchLinger is how long a batch waits to fill after its first message.
	batchLinger = 2 * time.Millisecond
	// prefetchedBatchCount lets the next batch arrive while one is committed.
	prefetchedBatchCount = 2
)

// Config implements source.Broker.
type Config struct {
	Client amqpclient.Config
	Queue  string
	// IsOrdered makes the consumer exclusive, so that a node starts only after the messages of the previous one are requeued.
	IsOrdered bool
}

type subscription struct {
	connection   *amqp.Connection
	channel      *amqp.Channel
	deliveries   <-chan amqp.Delivery
	closeReasons <-chan *amqp.Error
	queue        string
	maxBatchSize int
	lastTag      uint64
}

// OpenSubscription implements source.Broker.
func (c Config) OpenSubscription(ctx context.Context, maxBatchSize int) (source.Subscription, error) {
	connection, err := amqpclient.OpenConnection(ctx, c.Client)
	if err != nil {
		return nil, err
	}
	s := &subscription{connection: connection, queue: c.Queue, maxBatchSize: maxBatchSize}
	defer context.AfterFunc(ctx, s.Close)()
	if err := s.startConsumer(c.IsOrdered); err != nil {
		s.Close()
		return nil, fmt.Errorf("queue %s: %w", c.Queue, err)
	}
	return s, nil
}

func (s *subscription) startConsumer(isExclusive bool) (err error) {
	if s.channel, err = s.connection.Channel(); err != nil {
		return err
	}
	s.closeReasons = s.channel.NotifyClose(make(chan *amqp.Error, 1))
	if err := s.channel.Qos(prefetchedBatchCount*s.maxBatchSize, 0, false); err != nil {
		return err
	}
	s.deliveries, err = s.channel.Consume(s.queue, "", false, isExclusive, false, false, nil)
	return err
}

func (s *subscription) FetchBatch(ctx context.Context) (messages []source.Message, err error) {
	timer := time.NewTimer(pollTimeout)
	defer timer.Stop()
	for len(messages) < s.maxBatchSize {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-timer.C:
			return messages, nil
		case delivery, isOpen := <-s.deliveries:
			if !isOpen {
				return nil, s.getCloseReason()
			}
			if len(messages) == 0 {
				timer.Reset(batchLinger)
			}
			s.lastTag, messages = delivery.DeliveryTag, append(messages, s.convertDelivery(&delivery))
		}
	}
	return messages, nil
}

func (s *subscription) getCloseReason() error {
	select {
	case reason := <-s.closeReasons:
		if reason != nil {
			return reason
		}
	default:
	}
	return errors.New("the server cancelled the consumer: its queue was deleted or is unavailable")
}

// convertDelivery has no identity unless the producer set one, because a delivery tag is valid only on its channel.
func (s *subscription) convertDelivery(delivery *amqp.Delivery) source.Message {
	headers := eventformat.Headers{}
	for name, value := range delivery.Headers {
		headers[strings.ToLower(name)] = formatHeaderValue(value)
	}
	for name, value := range map[string]string{eventformat.ContentTypeHeader: delivery.ContentType, source.TopicHeader: delivery.RoutingKey, ":type": delivery.Type} {
		if value != "" {
			headers[name] = value
		}
	}
	message := source.Message{Body: delivery.Body, Headers: headers, Position: "queue " + s.queue}
	if delivery.MessageId != "" {
		message.Identity = delivery.RoutingKey + "\n" + delivery.MessageId
		message.Position += ", message " + delivery.MessageId
	}
	return message
}

func formatHeaderValue(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case []byte:
		return string(value)
	case time.Time:
		return value.UTC().Format(time.RFC3339)
	default:
		return fmt.Sprint(value)
	}
}

func (s *subscription) AcknowledgeBatch(ctx context.Context) error {
	defer context.AfterFunc(ctx, s.Close)()
	return s.channel.Ack(s.lastTag, true)
}

func (s *subscription) Close() {
	_ = s.connection.CloseDeadline(time.Now().Add(closeTimeout)) // the socket is closed even after an error
}
