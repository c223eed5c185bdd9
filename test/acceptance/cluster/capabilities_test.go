package cluster

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestDispatch_ProfileOnOneNode_DeliversThroughThatNodeOrWaits(t *testing.T) {
	runDirectAndPooled(t, func(t *testing.T, url string) {
		withoutProfile := servertest.StartServer(t, servertest.WithDatabase(url))
		withProfile := servertest.StartServer(t, servertest.WithDatabase(url), servertest.WithCatalog(t, "profiles:\n  next:\n    extends: standard\n"))
		waitForMembers(t, 2, withoutProfile, withProfile)
		testutil.RequireValue(withProfile.Client.SetTenant(t.Context(), "acme", tidings.TenantChange{Profile: new("next")}))(t)
		_, receiver := createDestinations(t, withProfile.Client.For("acme"), destinationCount)
		client := withoutProfile.Client.For("acme")
		servertest.PublishEvent(t, client, tidings.Event{})
		servertest.WaitForEmptyQueue(t, withProfile.Client)
		assertRequestCounts(t, receiver, destinationCount, 1)

		withProfile.StopGracefully()
		waitForMembers(t, 1, withoutProfile)
		servertest.PublishEvent(t, client, tidings.Event{})
		testutil.WaitUntil(t, "the log names each waiting destination", func() bool {
			log := withoutProfile.GetLog()
			for _, d := range testutil.CollectAll(t, client.Destinations(t.Context(), tidings.Paging{})) {
				if !strings.Contains(log, `lacks="profile next" tenant=acme destination=`+d.ID) {
					return false
				}
			}
			return true
		})
		withProfile.StartStoppedServer()
		servertest.WaitForEmptyQueue(t, withProfile.Client)
		assertRequestCounts(t, receiver, 2*destinationCount, 1)
	})
}

func TestDispatch_UnknownKind_WaitsUntilDestinationIsDeleted(t *testing.T) {
	t.Parallel()
	pgtest.RunOnEachDatabase(t, func(t *testing.T, url string) {
		node := servertest.StartServer(t, servertest.WithDatabase(url))
		client := node.Client.For("acme")
		ids, _ := createDestinations(t, client, 1)
		testutil.RequireNoError(t, node.Store.RunTransaction(t.Context(), func(tx *store.Tx) error {
			tx.LockTenants("acme")
			stored := testutil.RequireValue(tx.GetDestination("acme", ids[0]))(t).Destination
			tenant := testutil.RequireValue(tx.GetTenant("acme"))(t)
			tenant.AllowedKinds = append(tenant.AllowedKinds, "future")
			tx.SaveTenant(&tenant)
			added := &domain.Destination{Tenant: "acme", TenantKey: stored.TenantKey, ID: "future", Kind: "future",
				Profile: stored.Profile, State: tidings.Active, Credentials: stored.Credentials}
			return tx.SaveDestination(added)
		}))
		servertest.PublishEvent(t, client, tidings.Event{})
		testutil.WaitUntil(t, "the log names the kind", func() bool { return strings.Contains(node.GetLog(), `lacks="kind future"`) })
		servertest.WaitForDelivery(t, client, tidings.DeliveryQuery{Destination: "future", State: tidings.Pending}, 0)
		testutil.AssertEqual(t, "status of a test delivery", node.SendRequest("POST /v1/destinations/future/test?tenant=acme", `{}`).Status, http.StatusServiceUnavailable)

		testutil.RequireNoError(t, client.DeleteDestination(t.Context(), "future"))
		servertest.WaitForDelivery(t, client, tidings.DeliveryQuery{Reason: tidings.DestinationDeleted}, 0)
	})
}
