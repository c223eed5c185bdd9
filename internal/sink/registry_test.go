package sink_test

import (
	"fmt"
	"testing"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/sink"
	"github.com/tidings/tidings/internal/testutil"
)

// A stubDriver implements only GetDescriptor.
type stubDriver struct {
	sink.Driver
	descriptor sink.Descriptor
}

func (d stubDriver) GetDescriptor() sink.Descriptor { return d.descriptor }

var (
	queueDescriptor = sink.Descriptor{Kind: "queue"}
	pagerDescriptor = sink.Descriptor{Kind: "pager", IsAllowedByDefault: true, OrdersConditionEvents: true}
	stubRegistry    = sink.Registry{stubDriver{descriptor: queueDescriptor}, stubDriver{descriptor: pagerDescriptor}}
)

func TestGetDriver_RegisteredKind_ReturnsDriver(t *testing.T) {
	driver, ok := stubRegistry.GetDriver("pager")
	testutil.AssertEqual(t, "ok", ok, true)
	testutil.AssertEqual(t, "driver", driver.GetDescriptor().Kind, "pager")
	testutil.AssertEqual(t, "descriptor", fmt.Sprint(stubRegistry.GetDescriptor("pager")), fmt.Sprint(pagerDescriptor))
}

func TestGetDescriptor_UnregisteredKind_TreatsURLAsSecret(t *testing.T) {
	_, ok := stubRegistry.GetDriver("unregistered")
	testutil.AssertEqual(t, "ok", ok, false)
	testutil.AssertEqual(t, "descriptor", fmt.Sprint(stubRegistry.GetDescriptor("unregistered")), fmt.Sprint(sink.Descriptor{Kind: "unregistered", IsURLSecret: true}))
}

func TestListKinds_TwoDrivers_PreservesRegistrationOrder(t *testing.T) {
	testutil.AssertEqual(t, "ListKinds", fmt.Sprint(stubRegistry.ListKinds()), "[queue pager]")
	testutil.AssertEqual(t, "ListDefaultKinds", fmt.Sprint(stubRegistry.ListDefaultKinds()), "[pager]")
}

func TestGetOrderingHash_DestinationAndEvent_SelectsOrderingGroup(t *testing.T) {
	const eventHash domain.OrderingHash = 12345
	queue, pager := domain.Destination{Kind: "queue"}, domain.Destination{Kind: "pager"}
	orderedQueue := domain.Destination{Kind: "queue", Ordered: true}
	for name, test := range map[string]struct {
		destination domain.Destination
		event       domain.Event
		expected    domain.OrderingHash
	}{
		"no ordering key":                        {pager, domain.Event{}, 0},
		"ordering key":                           {queue, domain.Event{OrderingHash: eventHash}, eventHash},
		"ordered destination":                    {orderedQueue, domain.Event{OrderingHash: eventHash}, domain.TotalOrdering},
		"unordered condition":                    {queue, domain.Event{OpenEventSeq: 1}, 0},
		"unordered condition, kind orders these": {pager, domain.Event{OpenEventSeq: 1}, domain.TotalOrdering},
		"ordered condition":                      {pager, domain.Event{OpenEventSeq: 1, OrderingHash: eventHash}, eventHash},
	} {
		testutil.AssertEqual(t, name, stubRegistry.GetOrderingHash(&test.destination, &test.event), test.expected)
	}
}
