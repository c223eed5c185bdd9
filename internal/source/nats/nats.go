// Package nats consumes a NATS JetStream stream through a durable pull consumer.
package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tidings/tidings/internal/platform/broker/natsclient"
	"github.com/tidings/tidings/internal/source"
	"github.com/tidings/tidings/internal/source/eventformat"
)

const (
	pollTimeout = time.Second
	// backlogTimeout limits a pull for messages that the server has reported as pending.
	backlogTimeout = 100 * time.Millisecond
	maxBatchBytes  = 8 << 20
)

// Config implements source.Broker.
type Config struct {
	Client           natsclient.Config
	Stream, Consumer string
	// Subject is the filter of the consumer, if it has to be created.
	Subject   string
	IsOrdered bool
}

type subscription struct {
	connection *nats.Conn
	consumer   jetstream.Consumer
	// The limits of one pull, within those of the consumer. maxPullBytes is at least the size of the largest message.
	maxPullCount, maxPullBytes int
	gaps                       *gapReader // nil unless the source is ordered

	pulled []jetstream.Msg // not yet acknowledged
	// isBatchFromGap is set if the latest batch is not pulled, but read from the stream.
	isBatchFromGap bool
}

// OpenSubscription implements source.Broker.
func (c Config) OpenSubscription(ctx context.Context, maxBatchSize int) (source.Subscription, error) {
	connection, err := natsclient.OpenConnection(ctx, c.Client)
	if err != nil {
		return nil, err
	}
	s := &subscription{connection: connection}
	if err := s.bindConsumer(ctx, c, maxBatchSize); err != nil {
		s.Close()
		return nil, fmt.Errorf("stream %s, consumer %s: %w", c.Stream, c.Consumer, err)
	}
	return s, nil
}

func (s *subscription) bindConsumer(ctx context.Context, c Config, maxBatchSize int) error {
	client, err := jetstream.New(s.connection)
	if err != nil {
		return err
	}
	stream, err := client.Stream(ctx, c.Stream)
	if err != nil {
		return err
	}
	s.consumer, err = stream.Consumer(ctx, c.Consumer)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		s.consumer, err = stream.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: c.Consumer, FilterSubject: c.Subject, AckPolicy: jetstream.AckExplicitPolicy})
	}
	if err != nil {
		return err
	}
	info := s.consumer.CachedInfo()
	if info.Config.AckPolicy != jetstream.AckExplicitPolicy {
		return fmt.Errorf("the consumer has the policy %s, which can lose messages: use a consumer with explicit acknowledgement", info.Config.AckPolicy)
	}
	if info.Config.HeadersOnly {
		return errors.New("the consumer delivers only headers, so every body would be lost: use a consumer without headers_only")
	}
	s.maxPullCount = applyLimit(applyLimit(maxBatchSize, info.Config.MaxAckPending), info.Config.MaxRequestBatch)
	s.maxPullBytes = applyLimit(max(maxBatchBytes, 2*int(s.connection.MaxPayload())), info.Config.MaxRequestMaxBytes)
	if c.IsOrdered {
		s.gaps = newGapReader(stream, info, maxBatchSize)
	}
	return nil
}

// applyLimit ignores a limit that is not positive, which is how JetStream writes "none".
func applyLimit(value, limit int) int {
	if limit > 0 {
		return min(value, limit)
	}
	return value
}

func (s *subscription) FetchBatch(ctx context.Context) ([]source.Message, error) {
	if len(s.pulled) == 0 && !s.gaps.hasGap() {
		if err := s.pullBatch(ctx); err != nil {
			return nil, err
		}
	}
	if s.isBatchFromGap = s.gaps.hasGap(); s.isBatchFromGap {
		return s.gaps.readBatch(ctx)
	}
	messages := make([]source.Message, len(s.pulled))
	for i, pulled := range s.pulled {
		metadata, err := pulled.Metadata()
		if err != nil {
			return nil, err
		}
		messages[i] = convertMessage(metadata.Stream, &jetstream.RawStreamMsg{Subject: pulled.Subject(), Sequence: metadata.Sequence.Stream,
			Header: pulled.Headers(), Data: pulled.Data(), Time: metadata.Timestamp})
	}
	return messages, nil
}

// pullBatch waits for one message, and then pulls those that are pending behind it. A single pull would wait until it is full.
func (s *subscription) pullBatch(ctx context.Context) error {
	if err := s.pullMessages(1, pollTimeout); err != nil {
		return err
	}
	if len(s.pulled) > 0 {
		metadata, err := s.pulled[0].Metadata()
		if err != nil {
			return err
		}
		if count := min(metadata.NumPending, uint64(s.maxPullCount-1)); count > 0 {
			if err := s.pullMessages(int(count), backlogTimeout); err != nil {
				return err
			}
		}
		if s.gaps == nil || s.gaps.recordPull(s.pulled) {
			return nil
		}
	}
	info, err := s.consumer.Info(ctx) // also detects an unresponsive server and a deleted consumer
	if err != nil || s.gaps == nil {
		return err
	}
	return s.gaps.findGap(info)
}

func (s *subscription) pullMessages(count int, timeout time.Duration) error {
	batch, err := s.consumer.Fetch(count, jetstream.FetchMaxWait(timeout), jetstream.FetchMaxBytes(s.maxPullBytes))
	if err != nil {
		return err
	}
	for message := range batch.Messages() {
		s.pulled = append(s.pulled, message)
	}
	return batch.Error()
}

func convertMessage(streamName string, stored *jetstream.RawStreamMsg) source.Message {
	headers := eventformat.Headers{}
	for name, values := range stored.Header {
		headers[strings.ToLower(name)] = cmp.Or(values...)
	}
	headers[source.TopicHeader] = stored.Subject
	// A recreated stream repeats sequence numbers, but not with the same timestamps.
	return source.Message{Body: stored.Data, Headers: headers, Identity: fmt.Sprintf("%s/%d/%d", streamName, stored.Sequence, stored.Time.UnixNano()),
		Position: fmt.Sprintf("stream %s, sequence %d", streamName, stored.Sequence)}
}

// AcknowledgeBatch does nothing for the messages of a gap, which are acknowledged when they are redelivered.
func (s *subscription) AcknowledgeBatch(ctx context.Context) error {
	if s.isBatchFromGap {
		return nil
	}
	for _, message := range s.pulled {
		if err := message.Ack(); err != nil {
			return err
		}
	}
	s.pulled = nil
	return s.connection.FlushWithContext(ctx)
}

func (s *subscription) Close() { s.connection.Close() }
