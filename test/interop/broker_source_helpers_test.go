package interop

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/nats-io/nats.go"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/yamltree"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
	"github.com/tidings/tidings/internal/testutil/servertest"
	"github.com/tidings/tidings/test/interop/brokertest"
)

var sourceKinds = []tidings.Kind{tidings.Kafka, tidings.NATS, tidings.RabbitMQ, tidings.SQS}

// A sourceBroker is a running server, with what a source needs to read from it.
type sourceBroker struct {
	brokertest.Server
	// settings are the keys of a source, in YAML. %s is the channel.
	settings string
	// produceMessages returns once the broker has confirmed messages. Key is the record key or the message group.
	produceMessages func(t testing.TB, channel string, messages ...brokertest.Message)
}

// startSourceBroker starts the server of kind. Except for SQS, it requires a password, and mutual TLS if usesTLS is set.
func startSourceBroker(t testing.TB, kind tidings.Kind, usesTLS bool) *sourceBroker {
	options, login := brokertest.Options{Username: "tidings", Password: "CANARY"}, ", username: tidings, password: CANARY"
	if usesTLS && kind != tidings.SQS {
		options.CA = egresstest.NewCA(t)
		certificate := options.CA.IssueCertificate("client")
		login += fmt.Sprintf(", tls: {caFile: %q, certificateFile: %q, keyFile: %q}",
			writeTemporaryFile(t, options.CA.PEM), writeTemporaryFile(t, certificate.PEM), writeTemporaryFile(t, certificate.KeyPEM))
	}
	switch kind {
	case tidings.Kafka:
		s := brokertest.StartKafka(t, options, kfake.GroupMinSessionTimeout(0))
		return &sourceBroker{s, fmt.Sprintf("kind: kafka, brokers: [%q], topic: %%[1]s, group: %%[1]s, sessionTimeout: 3s, saslMechanism: scram-sha-512", s.Address) + login,
			func(t testing.TB, topic string, messages ...brokertest.Message) {
				produceToKafka(t, s, topic, messages)
			}}
	case tidings.NATS:
		s := brokertest.StartNATS(t, options)
		return &sourceBroker{s, fmt.Sprintf("kind: nats, url: %q, stream: %%s", s.URL) + login,
			func(t testing.TB, subject string, messages ...brokertest.Message) {
				produceToNATS(t, s, subject, messages)
			}}
	case tidings.RabbitMQ:
		s := brokertest.StartRabbitMQ(t, options)
		url := s.URL
		if usesTLS {
			url = s.TLSURL
		}
		return &sourceBroker{s, fmt.Sprintf("kind: rabbitmq, url: %q, queue: %%s", url) + login,
			func(t testing.TB, queue string, messages ...brokertest.Message) {
				produceToRabbitMQ(t, s, queue, messages)
			}}
	default:
		s := brokertest.StartSQS(t)
		return &sourceBroker{s, fmt.Sprintf("kind: sqs, url: %%q, region: %s, accessKeyId: %s, secretAccessKey: %s, visibilityTimeout: 5s",
			brokertest.Region, brokertest.AccessKeyID, brokertest.SecretAccessKey),
			func(t testing.TB, url string, messages ...brokertest.Message) { produceToSQS(t, s, url, messages) }}
	}
}

func writeTemporaryFile(t testing.TB, content string) (path string) {
	path = filepath.Join(t.TempDir(), "file")
	testutil.RequireNoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// formatSources returns a sources list. extraSettings is empty, or starts with a comma.
func (b *sourceBroker) formatSources(channel, extraSettings string) string {
	return "[{name: orders, " + fmt.Sprintf(b.settings, channel) + extraSettings + "}]"
}

func (b *sourceBroker) withSource(t testing.TB, channel, extraSettings string) servertest.Option {
	list := testutil.RequireValue(yamltree.ParseDocument("tidings.yaml", []byte(b.formatSources(channel, extraSettings))))(t)
	factories := server.DecodeSources(list)
	testutil.RequireNoError(t, list.GetErrors())
	return func(c *server.Config) { c.Sources = factories }
}

func produceToKafka(t testing.TB, s *brokertest.Kafka, topic string, messages []brokertest.Message) {
	client := s.NewClient(t)
	defer client.Close()
	records := make([]*kgo.Record, len(messages))
	for i, message := range messages {
		records[i] = &kgo.Record{Topic: topic, Key: []byte(message.Key), Value: message.Body}
		for name, value := range message.Headers {
			records[i].Headers = append(records[i].Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
		}
	}
	testutil.RequireNoError(t, client.ProduceSync(t.Context(), records...).FirstErr())
}

func produceToNATS(t testing.TB, s *brokertest.NATS, subject string, messages []brokertest.Message) {
	client := s.NewClient(t)
	defer client.Conn().Close()
	for _, message := range messages {
		published := &nats.Msg{Subject: subject, Data: message.Body, Header: nats.Header{}}
		for name, value := range message.Headers {
			published.Header.Set(name, value)
		}
		testutil.RequireValue(client.PublishMsg(t.Context(), published))(t)
	}
}

func produceToRabbitMQ(t testing.TB, s *brokertest.RabbitMQ, queue string, messages []brokertest.Message) {
	channel := s.OpenChannel(t)
	testutil.RequireNoError(t, channel.Confirm(false))
	confirmations := make([]*amqp.DeferredConfirmation, len(messages))
	for i, message := range messages {
		published := amqp.Publishing{Body: message.Body, DeliveryMode: amqp.Persistent, MessageId: domain.NewID(), Headers: amqp.Table{}}
		for name, value := range message.Headers {
			published.Headers[name] = value
		}
		confirmations[i] = testutil.RequireValue(channel.PublishWithDeferredConfirm("", queue, false, false, published))(t)
	}
	ctx, cancel := context.WithTimeout(t.Context(), testutil.DefaultTimeout)
	defer cancel()
	for _, confirmation := range confirmations {
		testutil.AssertEqual(t, "confirmed", testutil.RequireValue(confirmation.WaitContext(ctx))(t), true)
	}
}

func produceToSQS(t testing.TB, s *brokertest.SQS, queueURL string, messages []brokertest.Message) {
	input := &sqs.SendMessageBatchInput{QueueUrl: &queueURL}
	for i, message := range messages {
		entry := types.SendMessageBatchRequestEntry{Id: new(domain.NewID()), MessageBody: new(string(message.Body)), MessageAttributes: map[string]types.MessageAttributeValue{}}
		if strings.HasSuffix(queueURL, ".fifo") {
			entry.MessageGroupId, entry.MessageDeduplicationId = &message.Key, entry.Id
		}
		for name, value := range message.Headers {
			entry.MessageAttributes[name] = types.MessageAttributeValue{DataType: new("String"), StringValue: &value}
		}
		if input.Entries = append(input.Entries, entry); len(input.Entries) == 10 || i == len(messages)-1 {
			testutil.AssertEqual(t, "failed entries", len(testutil.RequireValue(s.Client.SendMessageBatch(t.Context(), input))(t).Failed), 0)
			input.Entries = nil
		}
	}
}
