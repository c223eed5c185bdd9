package source

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/service"
	"github.com/tidings/tidings/internal/source/eventformat"
)

const acknowledgeTimeout = 10 * time.Second

// errStorage wraps the errors that are not the broker's.
var errStorage = errors.New("store the batch")

// A ConsumerService is the part of the service that a Consumer uses besides its Publisher.
type ConsumerService interface {
	StoreInvalidMessages(ctx context.Context, caller auth.Caller, messages []service.RejectedMessage) error
	IsSourceAssigned(name string) bool
}

// ConsumerConfig holds the settings of a Consumer.
type ConsumerConfig struct {
	Name      string
	Broker    Broker
	Mapping   eventformat.Mapping
	BatchSize int
	// IsSingleNode makes the other nodes stand by, for a broker that loses order between consumers.
	IsSingleNode bool
}

// A Consumer is the Source for every broker. It holds one batch, and fetches no other until that one is stored
// and acknowledged. That bounds its memory, keeps order, and leaves messages in the broker while the database is unavailable.
type Consumer struct {
	config  ConsumerConfig
	service ConsumerService
	loop    Loop
	metrics telemetry.SourceMetrics

	subscription Subscription // nil while disconnected
	batch        *batch       // nil unless a fetched batch is not yet stored
}

// NewConsumer returns a consumer that has not connected, and registers its metrics.
func NewConsumer(config ConsumerConfig, service ConsumerService, metrics *telemetry.Metrics, log *slog.Logger) *Consumer {
	c := &Consumer{config: config, service: service, metrics: metrics.RegisterSourceMetrics(config.Name)}
	c.loop = Loop{Name: "source:" + config.Name, Log: log, Metrics: metrics, DescribeError: c.describeError, IsLongPolling: true}
	return c
}

// GetName implements Source.
func (c *Consumer) GetName() string { return c.config.Name }

// Run implements Source.
func (c *Consumer) Run(ctx context.Context, publisher Publisher) error {
	defer c.closeSubscription()
	c.loop.ProcessBatch = func(ctx context.Context) (int, error) {
		messageCount, err := c.processBatch(ctx, publisher)
		isBrokerError := err != nil && !errors.Is(err, errStorage) && !errors.Is(err, ErrStandby)
		c.metrics.SetUp(!isBrokerError)
		if isBrokerError {
			c.closeSubscription()
		}
		return messageCount, err
	}
	c.loop.Run(ctx)
	return nil
}

func (c *Consumer) processBatch(ctx context.Context, publisher Publisher) (messageCount int, err error) {
	if c.batch == nil {
		messages, err := c.fetchMessages(ctx)
		if err != nil || len(messages) == 0 {
			return 0, err
		}
		c.batch = decodeBatch(c.config.Name, c.config.Mapping, messages)
	}
	// A shutdown completes the batch, because a redelivered message with no identity would be a second event.
	ctx = context.WithoutCancel(ctx)
	if err := c.storeBatch(ctx, publisher); err != nil {
		return 0, fmt.Errorf("%w: %w", errStorage, err)
	}
	messageCount, invalidCount := c.batch.messageCount, len(c.batch.rejected)
	c.metrics.AddMessages(messageCount-invalidCount, invalidCount)
	c.batch = nil

	ctx, cancel := context.WithTimeout(ctx, acknowledgeTimeout)
	defer cancel()
	if err := c.subscription.AcknowledgeBatch(ctx); err != nil {
		return 0, fmt.Errorf("acknowledge: %w", err)
	}
	return messageCount, nil
}

func (c *Consumer) fetchMessages(ctx context.Context) ([]Message, error) {
	if c.config.IsSingleNode && !c.service.IsSourceAssigned(c.config.Name) {
		c.closeSubscription()
		return nil, ErrStandby
	}
	if c.subscription == nil {
		subscription, err := c.config.Broker.OpenSubscription(ctx, c.config.BatchSize)
		if err != nil {
			return nil, fmt.Errorf("subscribe: %w", err)
		}
		c.subscription = subscription
		c.metrics.SetUp(true)
	}
	return c.subscription.FetchBatch(ctx)
}

// storeBatch resumes where its previous call failed.
func (c *Consumer) storeBatch(ctx context.Context, publisher Publisher) error {
	if err := c.batch.publishEvents(ctx, publisher); err != nil || len(c.batch.rejected) == 0 {
		return err
	}
	return c.service.StoreInvalidMessages(ctx, auth.NewSourceCaller(c.config.Name), c.batch.rejected)
}

func (c *Consumer) closeSubscription() {
	if c.subscription != nil {
		c.subscription.Close()
		c.subscription = nil
	}
}

func (c *Consumer) describeError(err error) string {
	if errors.Is(err, errStorage) {
		return "source " + c.config.Name + " cannot store its messages; it fetches no more until the database accepts them"
	}
	return "source " + c.config.Name + " cannot consume from its broker, and will retry; check the broker and the source's settings"
}
