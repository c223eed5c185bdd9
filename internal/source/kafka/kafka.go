// Package kafka consumes a Kafka topic as a member of a consumer group, which divides the partitions among the nodes.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tidings/tidings/internal/platform/broker/kafkaclient"
	"github.com/tidings/tidings/internal/source"
	"github.com/tidings/tidings/internal/source/eventformat"
)

// DefaultSessionTimeout is how long the partitions of a crashed node are not consumed.
const DefaultSessionTimeout = 10 * time.Second

const (
	pollTimeout          = 2 * time.Second
	metadataTimeout      = 10 * time.Second
	closeTimeout         = 2 * time.Second
	heartbeatsPerSession = 5
	maxFetchBytes        = 4 << 20 // from each broker, before decompression
	maxDecompressedBytes = 64 << 20
)

// Config implements source.Broker.
type Config struct {
	Client         kafkaclient.Config
	Topic, Group   string
	SessionTimeout time.Duration
}

type subscription struct {
	client       *kgo.Client
	cancelClient context.CancelFunc
	topic        string
	maxBatchSize int

	records []*kgo.Record
	// fetchErr is returned after the records that came with it, so that one failing partition does not block the others.
	fetchErr error
}

// OpenSubscription implements source.Broker.
func (c Config) OpenSubscription(ctx context.Context, maxBatchSize int) (source.Subscription, error) {
	clientContext, cancelClient := context.WithCancel(context.WithoutCancel(ctx))
	client, err := kafkaclient.NewClient(c.Client, kgo.WithContext(clientContext),
		kgo.ConsumeTopics(c.Topic), kgo.ConsumerGroup(c.Group), kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.SessionTimeout(c.SessionTimeout), kgo.HeartbeatInterval(c.SessionTimeout/heartbeatsPerSession),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxBytes(maxFetchBytes), kgo.MaxDecompressBatchBytes(maxDecompressedBytes))
	if err != nil {
		cancelClient()
		return nil, err
	}
	s := &subscription{client: client, cancelClient: cancelClient, topic: c.Topic, maxBatchSize: maxBatchSize}
	if err := s.checkTopic(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// checkTopic detects an outage or a missing topic, both of which the client retries without reporting.
func (s *subscription) checkTopic(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, metadataTimeout)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &s.topic}}
	response, err := request.RequestWith(ctx, s.client)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
			return fmt.Errorf("topic %s: %w", s.topic, err)
		}
	}
	return nil
}

func (s *subscription) FetchBatch(ctx context.Context) ([]source.Message, error) {
	if s.fetchErr != nil {
		return nil, s.fetchErr
	}
	pollContext, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	fetches := s.client.PollRecords(pollContext, s.maxBatchSize)
	fetches.EachError(func(_ string, _ int32, err error) {
		// After a truncation of the log, the client resumes where the log diverged.
		if _, isTruncation := errors.AsType[*kgo.ErrDataLoss](err); !isTruncation && !errors.Is(err, pollContext.Err()) {
			s.fetchErr = cmp.Or(s.fetchErr, err)
		}
	})
	if s.records = fetches.Records(); len(s.records) == 0 {
		s.client.AllowRebalance()
		if s.fetchErr != nil {
			return nil, s.fetchErr
		}
		return nil, s.checkTopic(ctx)
	}
	messages := make([]source.Message, len(s.records))
	for i, record := range s.records {
		messages[i] = convertRecord(record)
	}
	return messages, nil
}

func convertRecord(record *kgo.Record) source.Message {
	headers := eventformat.Headers{}
	for _, header := range record.Headers {
		headers[strings.ToLower(header.Key)] = string(header.Value)
	}
	headers[source.TopicHeader], headers[source.KeyHeader] = record.Topic, string(record.Key)
	position := fmt.Sprintf("topic %s, partition %d, offset %d", record.Topic, record.Partition, record.Offset)
	// A recreated topic repeats offsets, but not with the same timestamps.
	identity := fmt.Sprintf("%s/%d/%d/%d", record.Topic, record.Partition, record.Offset, record.Timestamp.UnixMilli())
	return source.Message{Body: record.Value, Headers: headers, Identity: identity, Position: position}
}

func (s *subscription) AcknowledgeBatch(ctx context.Context) error {
	defer s.client.AllowRebalance()
	return s.client.CommitRecords(ctx, s.records...)
}

func (s *subscription) Close() {
	defer s.cancelClient()
	defer time.AfterFunc(closeTimeout, s.cancelClient).Stop() // leaving the group is retried during an outage
	s.client.CloseAllowingRebalance()
}
