package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tidings/tidings/internal/platform/broker/amqpclient"
	"github.com/tidings/tidings/internal/sink"
)

// A producer is one connection with one channel in confirm mode.
type producer struct {
	connection *amqp.Connection
	channel    *amqp.Channel

	// A send on barrier completes once watchChannel has recorded every return that it has received.
	barrier chan struct{}
	// closed is closed after closeErr is set.
	closed   chan struct{}
	closeErr error

	mu sync.Mutex
	// isReturned has an entry for the id of each unconfirmed message.
	isReturned map[string]bool
}

func openProducer(ctx context.Context, connection sink.BrokerConnection) (_ sink.Producer, err error) {
	p := &producer{barrier: make(chan struct{}), closed: make(chan struct{}), isReturned: map[string]bool{}}
	p.connection, err = amqpclient.OpenConnection(ctx, amqpclient.Config{
		Hosts: connection.Hosts, VirtualHost: connection.Path, Dialer: connection.Dialer, HasClientCertificate: connection.HasClientCertificate,
		Username: connection.Fields["username"], Password: connection.Fields["password"],
	})
	if err != nil {
		return nil, convertError(err)
	}
	if p.channel, err = p.connection.Channel(); err == nil {
		err = p.channel.Confirm(false)
	}
	if err != nil {
		return nil, convertError(err) // the pool closes the socket
	}
	go p.watchChannel(p.channel.NotifyReturn(make(chan amqp.Return)), p.channel.NotifyClose(make(chan *amqp.Error, 1)))
	return p, nil
}

// watchChannel records unroutable messages. The broker returns one before it confirms it,
// and returns is unbuffered, so the return is received here before its publisher sees the confirmation.
func (p *producer) watchChannel(returns <-chan amqp.Return, closes <-chan *amqp.Error) {
	defer close(p.closed)
	for {
		select {
		case <-p.barrier:
		case returned, isOpen := <-returns:
			if !isOpen {
				p.closeErr = net.ErrClosed
				if reason := <-closes; reason != nil {
					p.closeErr = convertError(reason)
				}
				return
			}
			p.mu.Lock()
			if _, isPending := p.isReturned[returned.MessageId]; isPending {
				p.isReturned[returned.MessageId] = true
			}
			p.mu.Unlock()
		}
	}
}

func (p *producer) IsClosed() bool { return p.channel.IsClosed() }

func (p *producer) Close() { p.connection.Close() }

func (p *producer) PublishRecord(ctx context.Context, fields map[string]string, record *sink.Record) (receipt string, err error) {
	p.mu.Lock()
	p.isReturned[record.ID] = false
	p.mu.Unlock()
	routingKey := cmp.Or(fields["queue"], fields["routingKey"], record.Event.Type)
	err = p.publishAndConfirm(ctx, fields["exchange"], routingKey, newPublishing(record))
	p.mu.Lock()
	isReturned := p.isReturned[record.ID]
	delete(p.isReturned, record.ID)
	p.mu.Unlock()
	if err == nil && isReturned {
		err = &sink.BrokerError{Message: fmt.Sprintf("the broker routed the message to no queue: create or bind one for the routing key %q", routingKey)}
	}
	return "routing key " + routingKey, err
}

func (p *producer) publishAndConfirm(ctx context.Context, exchange, routingKey string, publishing amqp.Publishing) error {
	const isMandatory, isImmediate = true, false
	confirmation, err := p.channel.PublishWithDeferredConfirmWithContext(ctx, exchange, routingKey, isMandatory, isImmediate, publishing)
	isAcknowledged := false
	if err == nil {
		isAcknowledged, err = confirmation.WaitContext(ctx)
	}
	switch {
	case isAcknowledged:
		select {
		case p.barrier <- struct{}{}:
		case <-p.closed:
		}
		return nil
	case p.IsClosed():
		<-p.closed
		return p.closeErr
	case err != nil:
		return err
	default:
		return &sink.BrokerError{Message: "the broker refused the message with basic.nack: a queue may be full or unavailable"}
	}
}

func newPublishing(record *sink.Record) amqp.Publishing {
	publishing := amqp.Publishing{MessageId: record.ID, Type: record.Event.Type, DeliveryMode: amqp.Persistent,
		Headers: make(amqp.Table, len(record.Header)), Body: record.Body}
	for name, values := range record.Header {
		if strings.EqualFold(name, "Content-Type") {
			publishing.ContentType = values[0]
		} else {
			publishing.Headers[name] = values[0]
		}
	}
	if record.Key != "" {
		publishing.Headers[sink.OrderingKeyHeader] = record.Key
	}
	return publishing
}

func convertError(err error) error {
	amqpError, ok := errors.AsType[*amqp.Error](err)
	if ok && (amqpError.Code == amqp.AccessRefused || (amqpError.Server && amqpError.Code != amqp.ConnectionForced)) {
		return &sink.BrokerError{Message: fmt.Sprintf("the broker responded with %d: %s", amqpError.Code, amqpError.Reason)}
	}
	return err
}
