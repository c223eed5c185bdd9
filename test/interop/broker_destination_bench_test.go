package interop

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/nats-io/nats.go"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/servertest"
	"github.com/tidings/tidings/test/interop/brokertest"
)

// BenchmarkBrokerDestination compares the rate at which the binary drains a backlog of 1 KB events with that of the client
// library alone. Both have the same concurrency, and wait for each confirmation. The library signs and stores nothing.
func BenchmarkBrokerDestination(b *testing.B) {
	for _, kind := range brokerKinds {
		target := startBrokerTarget(b, kind, false)
		b.Run(string(kind), func(b *testing.B) {
			event := buildEventOfSize(1000)
			event.Type = "order.paid"
			libraryRate, destinationRate := measureLibraryRate(b, target, event.Data), measureDestinationRate(b, target, event)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(libraryRate, "library-msg/s")
			b.ReportMetric(destinationRate, "tidings-msg/s")
			b.ReportMetric(destinationRate/libraryRate, "ratio")
		})
		target.KillServer()
	}
}

func measureDestinationRate(b *testing.B, target *brokerTarget, event tidings.Event) float64 {
	const batchSize = 500
	d := target.createDestination(b, binarytest.StartServer(b).Client, tidings.DestinationChange{State: new(tidings.Paused), Retry: servertest.NewRetrySchedule()})
	for remaining := b.N; remaining > 0; remaining -= batchSize {
		testutil.RequireValue(d.client.PublishBatch(b.Context(), slices.Repeat([]tidings.Event{event}, min(remaining, batchSize))))(b)
	}
	startedAt := time.Now()
	d.changeSettings(tidings.DestinationChange{State: new(tidings.Active)})
	servertest.WaitForEmptyQueue(b, d.client)
	elapsed := time.Since(startedAt)
	if failed := testutil.CollectAll(b, d.client.Deliveries(b.Context(), tidings.DeliveryQuery{State: tidings.Failed})); len(failed) > 0 {
		b.Fatalf("%d deliveries failed, expected none", len(failed))
	}
	return float64(b.N) / elapsed.Seconds()
}

func measureLibraryRate(b *testing.B, target *brokerTarget, body []byte) float64 {
	publishMessage := newLibraryPublisher(b, target, body)
	var startedCount atomic.Int64
	var group errgroup.Group
	startedAt := time.Now()
	for range domain.DefaultMaxInFlight {
		group.Go(func() (err error) {
			for number := startedCount.Add(1); number <= int64(b.N) && err == nil; number = startedCount.Add(1) {
				err = publishMessage(strconv.FormatInt(number, 10))
			}
			return err
		})
	}
	testutil.RequireNoError(b, group.Wait())
	return float64(b.N) / time.Since(startedAt).Seconds()
}

// newLibraryPublisher returns a function that writes body to a new channel, and waits for the confirmation.
func newLibraryPublisher(b *testing.B, target *brokerTarget, body []byte) func(id string) error {
	ctx, channel := b.Context(), target.CreateChannel(b)
	switch server := target.Server.(type) {
	case *brokertest.Kafka:
		client := server.NewClient(b, kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()))
		return func(string) error {
			return client.ProduceSync(ctx, &kgo.Record{Topic: channel, Value: body}).FirstErr()
		}
	case *brokertest.NATS:
		client := server.NewClient(b)
		return func(string) error {
			_, err := client.PublishMsg(ctx, &nats.Msg{Subject: channel, Data: body})
			return err
		}
	case *brokertest.RabbitMQ:
		client := server.OpenChannel(b)
		testutil.RequireNoError(b, client.Confirm(false))
		return func(id string) error {
			confirmation, err := client.PublishWithDeferredConfirm("", channel, true, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: body})
			if err == nil && !confirmation.Wait() {
				err = fmt.Errorf("message %s was not acknowledged", id)
			}
			return err
		}
	case *brokertest.SQS:
		return func(id string) error {
			_, err := server.Client.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: &channel, MessageBody: new(string(body)), MessageGroupId: &id, MessageDeduplicationId: &id})
			return err
		}
	default:
		return func(id string) error {
			_, _, err := server.(*brokertest.S3).SendRequest(b, http.MethodPut, "/"+channel+"/"+id, nil, body)
			return err
		}
	}
}
