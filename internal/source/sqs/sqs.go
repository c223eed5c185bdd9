// Package sqs consumes an Amazon SQS queue, with the service's JSON protocol.
package sqs

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/sync/errgroup"

	"github.com/tidings/tidings/internal/source"
	"github.com/tidings/tidings/internal/source/eventformat"
)

// DefaultVisibilityTimeout is how long the messages that a crashed node had received stay hidden.
const DefaultVisibilityTimeout = 30 * time.Second

const (
	maxMessagesPerRequest = 10 // the service's limit
	maxConcurrentRequests = 16
	longPollSeconds       = 20
)

// Config implements source.Broker.
type Config struct {
	QueueURL          *url.URL
	Region            string
	Credentials       aws.CredentialsProvider
	TLS               *tls.Config // nil for the defaults
	VisibilityTimeout time.Duration
}

type subscription struct {
	*client
	visibilitySeconds int
	maxBatchSize      int
	received          []receivedMessage
	// requestCount is the concurrency of the next fetch.
	requestCount int
}

type receiveInput struct {
	QueueURL             string   `json:"QueueUrl"`
	MaxNumberOfMessages  int      `json:"MaxNumberOfMessages"`
	WaitTimeSeconds      int      `json:"WaitTimeSeconds"`
	VisibilityTimeout    int      `json:"VisibilityTimeout"`
	AttributeNames       []string `json:"MessageAttributeNames"`
	SystemAttributeNames []string `json:"MessageSystemAttributeNames"`
}

type receivedMessage struct {
	ID                string `json:"MessageId"`
	ReceiptHandle     string
	Body              string
	Attributes        map[string]string
	MessageAttributes map[string]struct {
		StringValue string
		BinaryValue []byte
	}
}

// OpenSubscription implements source.Broker. It receives the first batch, because no other request needs the same permission.
func (c Config) OpenSubscription(ctx context.Context, maxBatchSize int) (source.Subscription, error) {
	s := &subscription{client: newClient(c), visibilitySeconds: int(c.VisibilityTimeout.Seconds()), maxBatchSize: maxBatchSize, requestCount: 1}
	if err := s.receiveBatch(ctx, 0); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *subscription) FetchBatch(ctx context.Context) ([]source.Message, error) {
	if len(s.received) == 0 {
		waitSeconds := longPollSeconds
		if s.requestCount > 1 {
			waitSeconds = 0 // an empty request must not delay the others
		}
		if err := s.receiveBatch(ctx, waitSeconds); err != nil {
			return nil, err
		}
	}
	messages := make([]source.Message, len(s.received))
	for i, received := range s.received {
		messages[i] = received.convertToMessage()
	}
	return messages, nil
}

// receiveBatch keeps order despite its concurrent requests, because a FIFO queue hides a group while one of its messages is in flight.
func (s *subscription) receiveBatch(ctx context.Context, waitSeconds int) error {
	input := receiveInput{QueueURL: s.queueURL, MaxNumberOfMessages: min(s.maxBatchSize, maxMessagesPerRequest), WaitTimeSeconds: waitSeconds,
		VisibilityTimeout: s.visibilitySeconds, AttributeNames: []string{"All"}, SystemAttributeNames: []string{"MessageGroupId"}}
	outputs := make([]struct{ Messages []receivedMessage }, s.requestCount)
	var group errgroup.Group
	for i := range outputs {
		group.Go(func() error { return s.callAction(ctx, "ReceiveMessage", input, &outputs[i]) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, output := range outputs {
		s.received = append(s.received, output.Messages...)
	}
	// Twice the requests that these messages would fill, so that a queue with no backlog has one long poll.
	filledCount := 2 * len(s.received) / maxMessagesPerRequest
	s.requestCount = max(1, min(filledCount, maxConcurrentRequests, s.maxBatchSize/maxMessagesPerRequest))
	return nil
}

func (m receivedMessage) convertToMessage() source.Message {
	headers := eventformat.Headers{}
	for name, value := range m.MessageAttributes {
		headers[strings.ToLower(name)] = cmp.Or(value.StringValue, string(value.BinaryValue))
	}
	headers[source.KeyHeader] = m.Attributes["MessageGroupId"]
	return source.Message{Body: []byte(m.Body), Headers: headers, Identity: m.ID, Position: "message " + m.ID}
}

func (s *subscription) AcknowledgeBatch(ctx context.Context) error {
	var group errgroup.Group
	for messages := range slices.Chunk(s.received, maxMessagesPerRequest) {
		group.Go(func() error { return s.deleteMessages(ctx, messages) })
	}
	s.received = nil
	return group.Wait()
}

type deleteEntry struct {
	ID            string `json:"Id"`
	ReceiptHandle string
}

func (s *subscription) deleteMessages(ctx context.Context, messages []receivedMessage) error {
	input := struct {
		QueueURL string `json:"QueueUrl"`
		Entries  []deleteEntry
	}{QueueURL: s.queueURL}
	for i, message := range messages {
		input.Entries = append(input.Entries, deleteEntry{strconv.Itoa(i), message.ReceiptHandle})
	}
	var output struct{ Failed []struct{ Code string } }
	if err := s.callAction(ctx, "DeleteMessageBatch", input, &output); err != nil {
		return err
	}
	if len(output.Failed) > 0 {
		return fmt.Errorf("DeleteMessageBatch: %d of %d entries failed, the first with %s", len(output.Failed), len(messages), output.Failed[0].Code)
	}
	return nil
}
