package interop

import (
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
	"github.com/tidings/tidings/test/interop/brokertest"
)

func TestKafkaDestination_TopicRecreated_RecoversAfterOneAttempt(t *testing.T) {
	target := startBrokerTarget(t, tidings.Kafka, false)
	d := target.createDestination(t, servertest.StartServer(t).Client, tidings.DestinationChange{})
	testutil.AssertEqual(t, "state with the first topic", d.sendTest().State, tidings.Succeeded)

	cluster := target.Server.(*brokertest.Kafka).Cluster
	testutil.RequireNoError(t, cluster.DeleteTopic(d.channel))
	testutil.RequireNoError(t, cluster.CreateTopic(d.channel, brokertest.KafkaPartitionCount, nil))
	assertFailure(t, d.sendTest(), tidings.FailureBroker, "UNKNOWN_TOPIC_ID")
	testutil.AssertEqual(t, "state with the recreated topic", d.sendTest().State, tidings.Succeeded)
}
