package interop

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
	"github.com/tidings/tidings/internal/testutil/servertest"
	"github.com/tidings/tidings/test/interop/brokertest"
)

// protocolChecks cover what is particular to each kind.
var protocolChecks = map[tidings.Kind]brokerCheck{
	tidings.Kafka: checkKafkaProtocol, tidings.NATS: checkNATSProtocol, tidings.RabbitMQ: checkRabbitMQProtocol,
	tidings.SQS: checkSQSProtocol, tidings.S3: checkS3Protocol,
}

func buildEventOfSize(byteCount int) tidings.Event {
	return tidings.Event{Data: fmt.Appendf(nil, `{"text":%q}`, strings.Repeat("x", byteCount))}
}

func checkKafkaProtocol(t *testing.T, target *brokerTarget, s *servertest.Server) {
	acks := make(chan int16, 1)
	target.Server.(*brokertest.Kafka).Cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		select {
		case acks <- request.(*kmsg.ProduceRequest).Acks:
		default:
		}
		return nil, nil, false
	})
	d := target.createDestination(t, s.Client, tidings.DestinationChange{Ordered: new(true)})
	d.deliverEvent(tidings.Event{})
	testutil.AssertEqual(t, "acks", <-acks, -1)
	testutil.AssertEqual(t, "key of an ordered destination", d.readMessages()[0].Key, d.ID)
}

func checkNATSProtocol(t *testing.T, target *brokerTarget, s *servertest.Server) {
	d := target.createDestination(t, s.Client, tidings.DestinationChange{})
	limited := jetstream.StreamConfig{Name: d.channel, Subjects: []string{d.channel}, MaxMsgSize: 1000}
	testutil.RequireValue(target.Server.(*brokertest.NATS).NewClient(t).UpdateStream(t.Context(), limited))(t)
	oversized := d.deliverEvent(buildEventOfSize(1000))
	assertFailure(t, oversized, tidings.FailureBroker, "message size exceeds")
	testutil.AssertEqual(t, "reason", oversized.Reason, tidings.Rejected)

	plaintextURL := strings.Replace(d.URL, "tls://", "nats://", 1)
	plaintext := target.createDestination(t, s.Client, tidings.DestinationChange{URL: &plaintextURL, Auth: &tidings.Auth{}})
	assertFailure(t, plaintext.sendTest(), tidings.FailureBroker, "use a tls:// URL")
}

func checkRabbitMQProtocol(t *testing.T, target *brokerTarget, s *servertest.Server) {
	d := target.createDestination(t, s.Client, tidings.DestinationChange{
		Config: &map[string]string{"queue": "", "exchange": "events"}, Retry: servertest.NewRetrySchedule()})
	assertFailure(t, d.sendTest(), tidings.FailureBroker, "no exchange 'events'")

	// Routed and returned messages share one channel, so each return must be matched with its own confirmation.
	channel := target.Server.(*brokertest.RabbitMQ).OpenChannel(t)
	testutil.RequireNoError(t, channel.ExchangeDeclare("events", amqp.ExchangeTopic, true, false, false, false, nil))
	testutil.RequireNoError(t, channel.QueueBind(d.channel, "routed.*", "events", false, nil))
	var events []tidings.Event
	for i := range 100 {
		events = append(events, tidings.Event{Type: []string{"routed.event", "unbound.event"}[i%2], Data: []byte(`{}`)})
	}
	testutil.RequireValue(d.client.PublishBatch(t.Context(), events))(t)
	testutil.AssertEqual(t, "message count", len(d.readMessages()), len(events)/2)
	for _, delivery := range testutil.CollectAll(t, d.client.Deliveries(t.Context(), tidings.DeliveryQuery{})) {
		testutil.AssertEqual(t, delivery.EventType+" succeeded", delivery.State == tidings.Succeeded, delivery.EventType == "routed.event")
	}

	testutil.RequireValue(channel.QueueDeclare("full", true, false, false, false, amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"}))(t)
	d.changeSettings(tidings.DestinationChange{Config: &map[string]string{"queue": "full", "exchange": ""}})
	assertFailure(t, d.sendTest(), tidings.FailureBroker, "basic.nack")
}

func checkSQSProtocol(t *testing.T, target *brokerTarget, s *servertest.Server) {
	headers := map[string]string{"AWS.Reserved": "value"}
	for i := range 12 {
		headers[fmt.Sprint("A-", i)] = "value"
	}
	queueURL := target.Server.(*brokertest.SQS).CreateStandardQueue(t)
	d := target.createDestination(t, s.Client, tidings.DestinationChange{URL: &queueURL, Headers: &headers})
	d.channel = queueURL
	d.deliverEvent(tidings.Event{OrderingKey: "order 1"})
	attributes := d.readMessages()[0].Headers
	var overflow map[string]string
	testutil.RequireNoError(t, json.Unmarshal([]byte(attributes["tidings-headers"]), &overflow))
	testutil.AssertEqual(t, "attribute count", len(attributes), 10)
	for _, name := range []string{"webhook-id", "webhook-timestamp", "webhook-signature"} {
		testutil.AssertEqual(t, name+" is an attribute", attributes[name] != "", true)
	}
	for name, value := range headers {
		testutil.AssertEqual(t, name, attributes[strings.ToLower(name)]+overflow[name], value)
	}

	fifo := target.createDestination(t, s.Client, tidings.DestinationChange{})
	fifo.deliverEvent(tidings.Event{OrderingKey: "order 1"})
	testutil.AssertEqual(t, "length of the group id for a key with a space", len(fifo.readMessages()[0].Key), 64)
}

func checkS3Protocol(t *testing.T, target *brokerTarget, s *servertest.Server) {
	d := target.createDestination(t, s.Client, tidings.DestinationChange{Config: &map[string]string{"prefix": "/événements/a b?/"}})
	d.deliverEvent(tidings.Event{})
	testutil.AssertEqual(t, "key has the prefix", strings.HasPrefix(d.readMessages()[0].Key, "événements/a b?/tenant"), true)

	d.changeSettings(tidings.DestinationChange{Headers: &map[string]string{"X-Large": strings.Repeat("x", 4000)}})
	oversized := d.deliverEvent(tidings.Event{})
	assertFailure(t, oversized, tidings.FailureBroker, "MetadataTooLarge")
	testutil.AssertEqual(t, "reason", oversized.Reason, tidings.Rejected)
}

func TestKafkaDestination_AdvertisedAddressNotAllowed_IsNotDialled(t *testing.T) {
	target := startBrokerTarget(t, tidings.Kafka, false)
	kafka := target.Server.(*brokertest.Kafka)
	var dialled sync.Map
	s := servertest.StartServer(t, func(c *server.Config) {
		c.AllowNetwork = []server.Network{server.Network(netip.MustParsePrefix("127.0.0.1/32"))}
		c.Egress.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			dialled.Store(address, true)
			return new(net.Dialer).DialContext(ctx, network, kafka.Address) // never another socket, even if the guard has a bug
		}
	})
	d := target.createDestination(t, s.Client, tidings.DestinationChange{})
	metadata := testutil.RequireValue((&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &d.channel}}}).RequestWith(t.Context(), kafka.NewClient(t)))(t)
	metadata.Brokers[0].Host = "127.0.0.2"
	kafka.Cluster.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Cluster.KeepControl()
		response := *metadata
		response.Version = request.GetVersion()
		return &response, nil, true
	})
	delivery := d.deliverEvent(tidings.Event{})
	assertFailure(t, delivery, tidings.FailureBlocked, "advertises")
	testutil.AssertEqual(t, "reason", delivery.Reason, tidings.UnsafeURL)
	for address := range dialled.Range {
		testutil.AssertEqual(t, "dialled address", address.(string), kafka.Address)
	}
}

func TestKafkaDestination_OversizedEvent_IsRejectedWithoutRetry(t *testing.T) {
	s := servertest.StartServer(t, func(c *server.Config) { c.Limits.MaxEvent = 2 << 20 })
	d := startBrokerTarget(t, tidings.Kafka, false).createDestination(t, s.Client, tidings.DestinationChange{})
	testutil.AssertEqual(t, "state below the limit", d.deliverEvent(buildEventOfSize(999_000)).State, tidings.Succeeded)
	testutil.AssertEqual(t, "reason above the limit", d.deliverEvent(buildEventOfSize(1_000_000)).Reason, tidings.Rejected)
}

// A NATS server sends first, so its greeting can arrive together with the proxy's response.
func TestNATSDestination_ProxyNKeyAndSecondHost_DeliversOnlyToPermittedSubject(t *testing.T) {
	keyPair := testutil.RequireValue(nkeys.CreateUser(nkeys.AlgEd25519))(t)
	configPath := filepath.Join(t.TempDir(), "nats.conf")
	testutil.RequireNoError(t, os.WriteFile(configPath, fmt.Appendf(nil, `no_auth_user: reader
		authorization {users: [{user: reader, password: reader}, {nkey: %s, permissions: {publish: "test-permitted"}}]}`,
		testutil.RequireValue(keyPair.PublicKey())(t)), 0o600))
	stopped, nats, proxy := brokertest.StartNATS(t, brokertest.Options{}), brokertest.StartNATS(t, brokertest.Options{}, "--config", configPath), egresstest.NewProxy(t, nil)
	stopped.KillServer()
	testutil.RequireValue(nats.NewClient(t).CreateStream(t.Context(), jetstream.StreamConfig{Name: "permitted", Subjects: []string{"test-permitted"}}))(t)
	target := &brokerTarget{Server: nats, kind: tidings.NATS, buildAddress: func(subject string) (string, map[string]string) {
		return stopped.URL + "," + nats.Address, map[string]string{"subject": subject, "credentials": string(testutil.RequireValue(keyPair.Seed())(t))}
	}}
	s := servertest.StartServer(t, func(c *server.Config) { c.Proxy = proxy.URL.String() })

	d := target.createDestination(t, s.Client, tidings.DestinationChange{})
	assertFailure(t, d.sendTest(), tidings.FailureBroker, "Permissions Violation")
	d.changeSettings(tidings.DestinationChange{Config: &map[string]string{"subject": "test-permitted"}})
	testutil.AssertEqual(t, "state", d.sendTest().State, tidings.Succeeded)
	testutil.AssertEqual(t, "message count", len(nats.ReadMessages(t, "permitted")), 1)
	testutil.AssertEqual(t, "first targets of the proxy", fmt.Sprint(proxy.ListTargets()[:2]), fmt.Sprint([]string{stopped.Address, nats.Address}))
}
