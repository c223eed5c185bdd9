// Package kafka is the driver that produces records to a Kafka topic.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/broker/kafkaclient"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/sink"
)

const (
	maxTopicBytes    = 249
	maxBatchBytes    = 1_000_012 // within a broker's default message.max.bytes
	maxRecordBytes   = 1_000_000 - 512
	maxResponseBytes = 1 << 20
	// The client retries only long enough to follow a leader change. Later retries are those of the delivery.
	maxRetryCount = 3
	retryDelay    = 100 * time.Millisecond
)

var (
	topicPattern = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

	descriptor = sink.Descriptor{
		Kind: tidings.Kafka, Label: "Kafka", IsSigned: true, IsBroker: true,
		URLHelp: "kafka+tls://host:9093, with commas between several bootstrap brokers.",
		Fields: []sink.Field{
			{Name: "topic", Label: "Topic", Help: "It must exist.", IsRequired: true, IsPerMessage: true},
			{Name: "saslMechanism", Label: "SASL mechanism", Help: "Default: plain, if there is a user name.",
				Choices: []string{kafkaclient.Plain, kafkaclient.ScramSHA256, kafkaclient.ScramSHA512}},
			sink.UsernameField,
			sink.PasswordField,
		},
	}
)

// NewDriver returns the driver of the kafka kind.
func NewDriver(client *egress.Client, pool *sink.BrokerPool) sink.Driver {
	protocol := sink.BrokerProtocol{Descriptor: descriptor, Schemes: kafkaclient.Schemes, CheckFields: checkFields, OpenProducer: openProducer}
	return sink.NewBrokerDriver(protocol, client, pool)
}

func checkFields(fields map[string]string) error {
	switch {
	case len(fields["topic"]) > maxTopicBytes || !topicPattern.MatchString(fields["topic"]):
		return sink.NewFieldError("topic", "must be at most %d ASCII letters, digits, dots, underscores and hyphens", maxTopicBytes)
	case fields["saslMechanism"] != "" && fields["username"] == "":
		return sink.NewFieldError("username", "is required together with saslMechanism")
	default:
		return sink.RequireFieldPair(fields, "username", "password")
	}
}

type producer struct {
	*kgo.Client
	// lastDialError is kept because the error of a record that has used its retries does not include it.
	lastDialError atomic.Pointer[error]
	hasRefusal    atomic.Bool
}

func openProducer(ctx context.Context, connection sink.BrokerConnection) (_ sink.Producer, err error) {
	p, fields := &producer{}, connection.Fields
	p.Client, err = kafkaclient.NewClient(
		kafkaclient.Config{Hosts: connection.Hosts, Dialer: connection.Dialer,
			Mechanism: fields["saslMechanism"], Username: fields["username"], Password: fields["password"]},
		kgo.WithHooks(p),
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.AllowIdempotentProduceCancellation(),
		kgo.ProducerLinger(0), // records are batched while a request is in flight
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerBatchMaxBytes(maxBatchBytes),
		kgo.BrokerMaxReadBytes(maxResponseBytes), kgo.FetchMaxBytes(maxResponseBytes),
		kgo.RecordRetries(maxRetryCount), kgo.UnknownTopicRetries(1), kgo.RequestRetries(maxRetryCount),
		kgo.MetadataMinAge(retryDelay), kgo.RetryBackoffFn(func(int) time.Duration { return retryDelay }),
	)
	if err != nil {
		return nil, err
	}
	// Ping reports a wrong address or password without the retries of a produce request.
	if err := p.Ping(ctx); err != nil {
		p.Close()
		if errors.Is(err, io.EOF) {
			return nil, &sink.BrokerError{Message: "the broker closed a new connection: check whether it requires TLS or SASL, and the credentials"}
		}
		return nil, convertError(err)
	}
	return p, nil
}

// OnBrokerConnect implements kgo.HookBrokerConnect.
func (p *producer) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err != nil {
		p.lastDialError.Store(&err)
	}
}

// IsClosed reports whether the broker has refused a record. The client reconnects by itself, but it never recovers from
// some refusals, such as those of a recreated topic or of its producer id.
func (p *producer) IsClosed() bool { return p.hasRefusal.Load() }

func (p *producer) PublishRecord(ctx context.Context, fields map[string]string, record *sink.Record) (receipt string, err error) {
	// The broker's own MESSAGE_TOO_LARGE applies to a batch, so it is not permanent for each of its records.
	if size := record.GetSize(); size > maxRecordBytes {
		return "", &sink.BrokerError{Message: fmt.Sprintf("the record has %d bytes, and the limit is %d", size, maxRecordBytes), IsPermanent: true}
	}
	produced := &kgo.Record{Topic: fields["topic"], Value: record.Body, Headers: make([]kgo.RecordHeader, 0, len(record.Header))}
	if record.Key != "" {
		produced.Key = []byte(record.Key)
	}
	for name, values := range record.Header {
		produced.Headers = append(produced.Headers, kgo.RecordHeader{Key: name, Value: []byte(values[0])})
	}
	earlierDialError := p.lastDialError.Load()
	if err := p.ProduceSync(ctx, produced).FirstErr(); err != nil {
		_, isRefusal := errors.AsType[*kerr.Error](err)
		if isRefusal {
			p.hasRefusal.Store(true)
		} else if dialError := p.lastDialError.Load(); dialError != earlierDialError {
			err = *dialError
		}
		return "", convertError(err)
	}
	return fmt.Sprintf("partition %d, offset %d", produced.Partition, produced.Offset), nil
}

func convertError(err error) error {
	if kafkaError, ok := errors.AsType[*kerr.Error](err); ok {
		return &sink.BrokerError{Message: "the broker responded with " + kafkaError.Error()}
	}
	return err
}
