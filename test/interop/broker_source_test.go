package interop

import (
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
	"github.com/tidings/tidings/test/interop/brokertest"
)

const sourceKeyCount = 3

// The checks of one kind share its server, because some take seconds to start.
func TestBrokerSource_EachKind_StoresEachMessageOnce(t *testing.T) {
	for _, kind := range sourceKinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			broker := startSourceBroker(t, kind, true)
			t.Run("FormatsAndAcknowledgement", func(t *testing.T) { checkSourceFormats(t, broker) })
			t.Run("TwoNodes", func(t *testing.T) { checkSourceOnTwoNodes(t, broker) })
			t.Run("CrashAndBrokerRestart", func(t *testing.T) { checkSourceCrash(t, broker) })
		})
	}
}

// buildNumberedMessages returns events with no id, so that only the broker's identity prevents duplicates.
func buildNumberedMessages(first, end int) (messages []brokertest.Message) {
	for number := first; number < end; number++ {
		messages = append(messages, brokertest.Message{Key: fmt.Sprint("key-", number%sourceKeyCount),
			Body: fmt.Appendf(nil, `{"tenant":"acme","type":"order.created","data":{"number":%d}}`, number)})
	}
	return messages
}

// waitForEvents returns the events in commit order, once there are at least minCount.
func waitForEvents(t testing.TB, client *tidings.Client, minCount int) (events []tidings.EventRecord) {
	t.Helper()
	testutil.WaitUntil(t, fmt.Sprintf("%d events are stored", minCount), func() bool {
		events = testutil.CollectAll(t, client.EventRecords(t.Context(), tidings.EventQuery{Limit: 1000}))
		return len(events) >= minCount
	})
	slices.Reverse(events)
	return events
}

// assertNumberedEvents checks that each number below count is stored once, in order within its key.
func assertNumberedEvents(t *testing.T, client *tidings.Client, count int) {
	t.Helper()
	var actual, expected [sourceKeyCount][]int
	for _, event := range waitForEvents(t, client, count) {
		var data struct {
			Number int `json:"number"`
		}
		testutil.RequireNoError(t, json.Unmarshal(testutil.RequireValue(client.For(event.Tenant).EventRecord(t.Context(), event.ID))(t).Data, &data))
		actual[data.Number%sourceKeyCount] = append(actual[data.Number%sourceKeyCount], data.Number)
	}
	for number := range count {
		expected[number%sourceKeyCount] = append(expected[number%sourceKeyCount], number)
	}
	testutil.AssertEqual(t, "numbers by key", fmt.Sprint(actual), fmt.Sprint(expected))
	testutil.AssertEqual(t, "invalid messages", len(testutil.CollectAll(t, client.InvalidMessages(t.Context(), tidings.InvalidMessageQuery{}))), 0)
}

func checkSourceFormats(t *testing.T, broker *sourceBroker) {
	const data = `{"z": 9007199254740995, "a": 1.10}`
	channel := broker.CreateChannel(t)
	broker.produceMessages(t, channel,
		brokertest.Message{Key: "k", Body: []byte("not JSON")},
		brokertest.Message{Key: "k", Body: []byte(`{"type":"native","data":` + data + `}`)},
		brokertest.Message{Key: "k", Body: []byte(`{"specversion":"1.0","source":"/a","id":"1","type":"structured","data":` + data + `}`)},
		brokertest.Message{Key: "k", Body: []byte(data), Headers: map[string]string{"ce_specversion": "1.0", "ce_source": "/b", "ce_id": "1", "ce_type": "binary"}})
	s := servertest.StartServer(t, broker.withSource(t, channel, ", tenant: acme"))
	var types []string
	for _, event := range waitForEvents(t, s.Client, 3) {
		types = append(types, event.Type)
		testutil.AssertEqual(t, "data", string(testutil.RequireValue(s.Client.For("acme").EventRecord(t.Context(), event.ID))(t).Data), data)
	}
	testutil.AssertEqual(t, "types", fmt.Sprint(types), "[native structured binary]")
	testutil.WaitUntil(t, "the invalid message is stored", func() bool {
		return len(testutil.CollectAll(t, s.Client.InvalidMessages(t.Context(), tidings.InvalidMessageQuery{Source: "orders"}))) == 1
	})
	s.StopGracefully()

	// A server with an empty database would store any message that was not acknowledged.
	broker.produceMessages(t, channel, brokertest.Message{Key: "k", Body: []byte(`{"shop":{"id":7}}`), Headers: map[string]string{"Kind": "plain"}})
	s = servertest.StartServer(t, broker.withSource(t, channel, ", tenant: {field: shop.id}, type: {header: kind}"))
	events := waitForEvents(t, s.Client, 1)
	testutil.AssertEqual(t, "plain event", fmt.Sprint(len(events), " ", events[0].Tenant, " ", events[0].Type), "1 7 plain")
	s.StopGracefully()
	testutil.AssertEqual(t, "log has a credential", strings.Contains(s.GetLog(), "CANARY"), false)
	s.Config.Sources = nil
	s.StartStoppedServer()
	testutil.AssertEqual(t, "redelivered messages", len(testutil.CollectAll(t, s.Client.InvalidMessages(t.Context(), tidings.InvalidMessageQuery{}))), 0)
}

func checkSourceOnTwoNodes(t *testing.T, broker *sourceBroker) {
	channel := broker.CreateChannel(t)
	first := servertest.StartServer(t, servertest.WithDatabase(pgtest.CreateDatabase(t)), broker.withSource(t, channel, ", batchSize: 4"))
	broker.produceMessages(t, channel, buildNumberedMessages(0, 15)...)
	second := first.StartPeer()
	broker.produceMessages(t, channel, buildNumberedMessages(15, 30)...)
	first.StopGracefully()
	broker.produceMessages(t, channel, buildNumberedMessages(30, 45)...)
	assertNumberedEvents(t, second.Client, 45)
}

func checkSourceCrash(t *testing.T, broker *sourceBroker) {
	const phaseSize = 60
	channel := broker.CreateChannel(t)
	broker.produceMessages(t, channel, buildNumberedMessages(0, phaseSize)...)
	s := binarytest.StartServer(t, "--config", writeTemporaryFile(t, "sources: "+broker.formatSources(channel, ", batchSize: 2")))
	t.Logf("kill -9 after %d of %d events", len(waitForEvents(t, s.Client, 1)), phaseSize)
	s.KillProcess()

	broker.produceMessages(t, channel, buildNumberedMessages(phaseSize, 2*phaseSize)...)
	s.StartProcess()
	t.Logf("broker killed after %d of %d events", len(waitForEvents(t, s.Client, phaseSize)), 2*phaseSize)
	broker.KillServer()
	waitForMetric(t, s, `tidings_source_up{source="orders"} 0`)
	broker.StartServer(t)

	broker.produceMessages(t, channel, buildNumberedMessages(2*phaseSize, 2*phaseSize+sourceKeyCount)...)
	assertNumberedEvents(t, s.Client, 2*phaseSize+sourceKeyCount)
	waitForMetric(t, s, `tidings_source_up{source="orders"} 1`)
	s.StopGracefully()
}

func waitForMetric(t *testing.T, s *binarytest.Server, sample string) {
	t.Helper()
	request := testutil.RequireValue(http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+"/metrics", nil))(t)
	request.Header.Set("Authorization", "Bearer "+servertest.AdminKey)
	testutil.WaitUntil(t, "the metrics have "+sample, func() bool {
		response, err := s.Client.HTTP.Do(request)
		testutil.RequireNoError(t, err)
		defer response.Body.Close()
		return strings.Contains(string(testutil.RequireValue(io.ReadAll(response.Body))(t)), sample)
	})
}

func TestNATSSource_LostClientAndRecreatedStream_KeepsOrderAndEveryMessage(t *testing.T) {
	t.Parallel()
	broker := startSourceBroker(t, tidings.NATS, false)
	channel, client := broker.CreateChannel(t), broker.Server.(*brokertest.NATS).NewClient(t)
	broker.produceMessages(t, channel, buildNumberedMessages(0, 12)...)
	consumer := testutil.RequireValue(client.CreateConsumer(t.Context(), channel, jetstream.ConsumerConfig{Durable: "tidings", AckWait: 10 * testutil.DefaultTimeout}))(t)
	var unacknowledged []jetstream.Msg
	for message := range testutil.RequireValue(consumer.Fetch(5))(t).Messages() {
		unacknowledged = append(unacknowledged, message)
	}
	s := servertest.StartServer(t, broker.withSource(t, channel, ""))
	assertNumberedEvents(t, s.Client, 12)

	for _, message := range unacknowledged {
		testutil.RequireNoError(t, message.Nak())
	}
	testutil.WaitUntil(t, "the redeliveries are acknowledged", func() bool { return testutil.RequireValue(consumer.Info(t.Context()))(t).NumAckPending == 0 })
	assertNumberedEvents(t, s.Client, 12)

	testutil.RequireNoError(t, client.DeleteStream(t.Context(), channel))
	testutil.RequireValue(client.CreateStream(t.Context(), jetstream.StreamConfig{Name: channel}))(t)
	broker.produceMessages(t, channel, buildNumberedMessages(0, 1)...) // the same sequence number and body as before
	waitForEvents(t, s.Client, 13)
}
