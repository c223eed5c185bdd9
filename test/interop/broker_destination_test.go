package interop

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/servertest"
	"github.com/tidings/tidings/receiver"
)

var brokerKinds = []tidings.Kind{tidings.Kafka, tidings.NATS, tidings.RabbitMQ, tidings.SQS, tidings.S3}

type brokerCheck func(t *testing.T, target *brokerTarget, server *servertest.Server)

// The checks of one kind share its server, because some take seconds to start.
func TestBrokerDestination_EachKind_HasGuaranteesOfWebhooks(t *testing.T) {
	for _, kind := range brokerKinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			target, server := startBrokerTarget(t, kind, true), servertest.StartServer(t)
			for _, check := range []struct {
				name string
				run  brokerCheck
			}{
				{"SignedMessage", checkSignedMessage},
				{"FilterAndSuppression", checkFilterAndSuppression},
				{"RetryAlertAndReplay", checkRetryAlertAndReplay},
				{"WrongCredentials", checkWrongCredentials},
				{"Protocol", protocolChecks[kind]},
				{"RateLimit", checkRateLimit},
			} {
				t.Run(check.name, func(t *testing.T) { check.run(t, target, server) })
			}
			testutil.AssertEqual(t, "log has a credential", strings.Contains(server.GetLog(), "CANARY"), false)
			t.Run("CrashAndBrokerRestart", func(t *testing.T) { checkCrashAndBrokerRestart(t, target) })
		})
	}
}

func checkSignedMessage(t *testing.T, target *brokerTarget, server *servertest.Server) {
	d := target.createDestination(t, server.Client, tidings.DestinationChange{Headers: &map[string]string{"X-Team": "billing"}})
	testutil.AssertEqual(t, "state of the test delivery", d.sendTest().State, tidings.Succeeded)
	// With a subject, the event is encrypted, and is read from the database before it is sent.
	delivery := d.deliverEvent(tidings.Event{ID: "id:+=1", OrderingKey: "order-1", Subjects: []string{"ada"}, Data: []byte(nonCanonicalJSON)})
	testutil.AssertEqual(t, "lastStatus", delivery.LastStatus, http.StatusOK)

	verifier, messages := testutil.RequireValue(receiver.New(receiver.Config{Secrets: []string{d.SigningSecret}}))(t), d.readMessages()
	testutil.AssertEqual(t, "message count", len(messages), 2)
	for _, message := range messages {
		request := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(message.Body))
		for name, value := range message.Headers {
			request.Header.Set(name, value)
		}
		if event := testutil.RequireValue(verifier.Verify(request))(t); event.ID != delivery.EventID {
			continue
		}
		testutil.AssertEqual(t, "body has the published bytes", bytes.Contains(message.Body, []byte(nonCanonicalJSON)), true)
		testutil.AssertEqual(t, "content type", message.Headers["content-type"], "application/json")
		testutil.AssertEqual(t, "custom header", message.Headers["x-team"], "billing")
		switch target.kind {
		case tidings.Kafka, tidings.SQS:
			testutil.AssertEqual(t, "key", message.Key, "order-1")
		case tidings.NATS, tidings.RabbitMQ:
			testutil.AssertEqual(t, "ordering key header", message.Headers["tidings-ordering-key"], "order-1")
		default:
			testutil.AssertEqual(t, "key", message.Key, strings.ReplaceAll(d.Tenant, "/", "%2F")+delivery.CreatedAt.UTC().Format("/2006/01/02/")+"id:+=1.json")
		}
		return
	}
	t.Errorf("messages=%s, expected one with the id %s", messages, delivery.EventID)
}

func checkFilterAndSuppression(t *testing.T, target *brokerTarget, server *servertest.Server) {
	d := target.createDestination(t, server.Client, tidings.DestinationChange{
		EventTypes: &[]string{"order.*"}, Filter: &tidings.Filter{Path: "total", GTE: []byte("100")}, State: new(tidings.Paused)})
	for _, event := range []tidings.Event{
		{ID: "other-type", Type: "user.created", Data: []byte(`{"total":100}`)},
		{ID: "filtered", Data: []byte(`{"total":99}`)},
		{ID: "suppressed", Data: []byte(`{"total":100}`), Subjects: []string{"ada"}},
		{ID: "matching", Data: []byte(`{"total":100}`)},
	} {
		servertest.PublishEvent(t, d.client, event)
	}
	testutil.RequireValue(d.client.Suppress(t.Context(), tidings.NewSuppression{Subject: "ada"}))(t)
	d.changeSettings(tidings.DestinationChange{State: new(tidings.Active)})
	testutil.AssertEqual(t, "event ids", fmt.Sprint(d.readEventIDs()), "[matching]")
}

func checkRetryAlertAndReplay(t *testing.T, target *brokerTarget, server *servertest.Server) {
	d := target.createDestination(t, server.Client, tidings.DestinationChange{Retry: servertest.NewRetrySchedule(time.Millisecond)})
	setChannel := func(channel string) {
		url, config := target.buildAddress(channel)
		d.changeSettings(tidings.DestinationChange{URL: &url, Config: &config})
	}
	setChannel(strings.Replace(d.channel, "test-", "absent-", 1))
	servertest.PublishEvent(t, d.client, tidings.Event{ID: "first"})
	deadLetter := servertest.WaitForDelivery(t, d.client, tidings.DeliveryQuery{Reason: tidings.RetriesExhausted}, 2)
	assertFailure(t, deadLetter, tidings.FailureBroker, map[tidings.Kind]string{tidings.Kafka: "UNKNOWN_TOPIC_OR_PARTITION",
		tidings.NATS: "no JetStream stream", tidings.RabbitMQ: "to no queue", tidings.SQS: "QueueDoesNotExist", tidings.S3: "NoSuchBucket"}[target.kind])

	for testutil.RequireValue(server.Maintenance.ReconcileAlerts(t.Context()))(t) {
		continue
	}
	alerts := testutil.CollectAll(t, d.client.ConditionRecords(t.Context(), tidings.ConditionQuery{}))
	if len(alerts) != 1 || alerts[0].Kind != "tidings.dead_letters" {
		t.Errorf("alerts=%+v, expected one of the kind tidings.dead_letters", alerts)
	}

	setChannel(d.channel)
	for range 2 { // the second replay repeats a success, which a broker must not discard as a duplicate
		testutil.RequireValue(d.client.ReplayDelivery(t.Context(), deadLetter.ID))(t)
		servertest.WaitForEmptyQueue(t, d.client)
	}
	expected := "[first first]"
	if target.kind == tidings.S3 {
		expected = "[first]"
	}
	testutil.AssertEqual(t, "event ids", fmt.Sprint(d.readEventIDs()), expected)
}

func checkWrongCredentials(t *testing.T, target *brokerTarget, server *servertest.Server) {
	field, expectedText := "password", map[tidings.Kind]string{tidings.Kafka: "SASL", tidings.NATS: "authorization violation", tidings.RabbitMQ: "403"}[target.kind]
	switch target.kind {
	case tidings.SQS:
		return // moto verifies no signature
	case tidings.S3:
		field, expectedText = "secretAccessKey", "SignatureDoesNotMatch"
	default:
		untrusting := *target.auth
		untrusting.CA = ""
		assertFailure(t, target.createDestination(t, server.Client, tidings.DestinationChange{Auth: &untrusting}).sendTest(), tidings.FailureCertificate, "trusted")
	}
	d := target.createDestination(t, server.Client, tidings.DestinationChange{})
	testutil.AssertEqual(t, "state with the correct "+field, d.sendTest().State, tidings.Succeeded)
	d.changeSettings(tidings.DestinationChange{Config: &map[string]string{field: "another CANARY"}})
	assertFailure(t, d.sendTest(), tidings.FailureBroker, expectedText)
}

func checkRateLimit(t *testing.T, target *brokerTarget, server *servertest.Server) {
	const interval = 100 * time.Second
	d := target.createDestination(t, server.Client, tidings.DestinationChange{RateLimit: new(1 / interval.Seconds())})
	first := d.deliverEvent(tidings.Event{})
	secondID := servertest.PublishEvent(t, d.client, tidings.Event{})
	testutil.AssertEqual(t, "state of the test delivery", d.sendTest().State, tidings.Succeeded) // time enough for an unlimited attempt
	server.AdvanceClock(interval)
	second := servertest.WaitForDelivery(t, d.client, tidings.DeliveryQuery{Event: secondID, State: tidings.Succeeded}, 1)
	if actual := second.Attempts[0].StartedAt.Sub(first.Attempts[0].StartedAt); actual < interval/2 {
		t.Errorf("attempts are %s apart on the server's clock, expected about %s", actual, interval)
	}
}

// checkCrashAndBrokerRestart kills Tidings during one batch and the broker during the next. A rate limit keeps each batch in progress.
func checkCrashAndBrokerRestart(t *testing.T, target *brokerTarget) {
	const batchSize = 40
	server := binarytest.StartServer(t)
	d := target.createDestination(t, server.Client, tidings.DestinationChange{RateLimit: new(float64(batchSize)),
		Retry: servertest.NewRetrySchedule(slices.Repeat([]time.Duration{time.Second}, 100)...)})
	publishBatch := func(firstNumber, awaitedNumber int) {
		testutil.RequireValue(d.client.PublishBatch(t.Context(), buildNumberedEvents(firstNumber, batchSize)))(t)
		servertest.WaitForDelivery(t, d.client, tidings.DeliveryQuery{Event: fmt.Sprintf("%04d", awaitedNumber)}, 1)
	}
	publishBatch(0, orderingKeyCount)
	server.KillProcess()
	server.StartProcess()
	d.client = server.Client.For(d.Tenant)

	publishBatch(batchSize, batchSize)
	target.KillServer()
	testutil.RequireValue(d.client.PublishBatch(t.Context(), buildNumberedEvents(2*batchSize, batchSize)))(t)
	testutil.WaitUntil(t, "an attempt fails", func() bool {
		pending := testutil.CollectAll(t, d.client.Deliveries(t.Context(), tidings.DeliveryQuery{State: tidings.Pending}))
		return slices.ContainsFunc(pending, func(delivery tidings.Delivery) bool { return delivery.LastFailure == tidings.FailureRefused })
	})
	target.StartServer(t)

	ids := d.readEventIDs()
	assertCompleteAndOrdered(t, ids, 3*batchSize)
	if target.kind != tidings.Kafka && target.kind != tidings.RabbitMQ { // the others discard or overwrite a duplicate
		testutil.AssertEqual(t, "message count", len(ids), 3*batchSize)
	}
	server.StopGracefully()
}

// assertCompleteAndOrdered checks that ids has each of buildNumberedEvents(0, count), and that the first occurrences of each ordering key are in order.
func assertCompleteAndOrdered(t *testing.T, ids []string, count int) {
	t.Helper()
	isSeen := map[int]bool{}
	for _, id := range ids {
		number := testutil.RequireValue(strconv.Atoi(id))(t)
		if number >= orderingKeyCount && !isSeen[number-orderingKeyCount] {
			t.Errorf("event %d precedes event %d, which has the same ordering key", number, number-orderingKeyCount)
		}
		isSeen[number] = true
	}
	testutil.AssertEqual(t, "distinct event count", len(isSeen), count)
}
