package brokertest

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidings/tidings/internal/platform/broker"
	"github.com/tidings/tidings/internal/platform/broker/kafkaclient"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/daemontest"
)

// KafkaPartitionCount is the number of partitions of each topic.
const KafkaPartitionCount = 4

// Kafka is franz-go's kfake, an implementation of the protocol that runs in the test process. It is not Apache Kafka.
type Kafka struct {
	URL, Address string
	// Cluster is nil while the server is stopped.
	Cluster *kfake.Cluster

	options        Options
	clusterOptions []kfake.Opt
}

// StartKafka starts one broker. With a Username, it requires SASL SCRAM-SHA-512.
func StartKafka(t testing.TB, options Options, clusterOptions ...kfake.Opt) *Kafka {
	t.Helper()
	clusterOptions = append(clusterOptions, kfake.DataDir(t.TempDir()))
	if options.Username != "" {
		clusterOptions = append(clusterOptions, kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", options.Username, options.Password))
	}
	if options.CA != nil {
		clusterOptions = append(clusterOptions, kfake.TLS(options.newTLSConfig(t)))
	}
	k := &Kafka{options: options}
	t.Cleanup(k.StopServer)
	testutil.RequireNoError(t, daemontest.StartOnFreePort(func(port int) (err error) {
		k.Address, k.clusterOptions = formatLoopbackAddress(port), append(slices.Clip(clusterOptions), kfake.Ports(port))
		k.Cluster, err = kfake.NewCluster(k.clusterOptions...)
		return err
	}))
	k.URL = kafkaclient.Schemes.FormatAddress(broker.Address{UsesTLS: options.CA != nil, Hosts: []string{k.Address}})
	return k
}

// StartServer implements Server.
func (k *Kafka) StartServer(t testing.TB) {
	t.Helper()
	k.Cluster = testutil.RequireValue(kfake.NewCluster(k.clusterOptions...))(t)
}

// StopServer closes every connection and saves the cluster's state.
func (k *Kafka) StopServer() {
	if k.Cluster != nil {
		k.Cluster.Close()
		k.Cluster = nil
	}
}

// KillServer is StopServer, because the cluster has no process of its own.
func (k *Kafka) KillServer() { k.StopServer() }

// CreateChannel creates a topic.
func (k *Kafka) CreateChannel(t testing.TB) string {
	t.Helper()
	topic := generateChannelName()
	testutil.RequireNoError(t, k.Cluster.CreateTopic(topic, KafkaPartitionCount, nil))
	return topic
}

// NewClient returns a client that is closed when the test ends.
func (k *Kafka) NewClient(t testing.TB, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client := testutil.RequireValue(kafkaclient.NewClient(kafkaclient.Config{
		Hosts: []string{k.Address}, Dialer: broker.DirectDialer{TLS: k.options.newTLSConfig(t)},
		Mechanism: kafkaclient.ScramSHA512, Username: k.options.Username, Password: k.options.Password,
	}, options...))(t)
	t.Cleanup(client.Close)
	return client
}

// ReadMessages implements Server.
func (k *Kafka) ReadMessages(t testing.TB, topic string) (messages []Message) {
	t.Helper()
	recordCount := 0
	for _, partition := range k.Cluster.PartitionInfos(topic) {
		recordCount += int(partition.HighWatermark)
	}
	client := k.NewClient(t, kgo.ConsumeTopics(topic))
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), testutil.DefaultTimeout)
	defer cancel()
	for len(messages) < recordCount {
		fetches := client.PollFetches(ctx)
		testutil.RequireNoError(t, fetches.Err())
		for record := range fetches.RecordsAll() {
			message := Message{Key: string(record.Key), Headers: map[string]string{}, Body: record.Value}
			for _, header := range record.Headers {
				message.Headers[strings.ToLower(header.Key)] = string(header.Value)
			}
			messages = append(messages, message)
		}
	}
	return messages
}
