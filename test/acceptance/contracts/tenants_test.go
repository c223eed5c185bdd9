package contracts

import (
	"net/http"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestSetTenant_KindDisallowed_DisablesItsDestinations(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c, otherCustomer := newCustomer(t, s, "mosaicdeck"), newCustomer(t, s, "mosaic")
		setAllowedKinds := func(kinds ...tidings.Kind) {
			testutil.RequireValue(s.Client.SetTenant(t.Context(), "mosaicdeck", tidings.TenantChange{AllowedKinds: &kinds}))(t)
		}
		c.receiver.SetStatus(http.StatusInternalServerError)
		pending := c.publishEvent(tidings.Event{})
		c.waitForAttempts(pending, 1)

		setAllowedKinds(tidings.Slack)
		testutil.AssertEqual(t, "disabledReason", c.getDestination().DisabledReason, tidings.DisabledKind)
		testutil.AssertEqual(t, "reason of the pending delivery", c.waitForFailure(pending).Reason, tidings.DestinationDisabled)
		failedDelivery := c.waitForFailure(c.publishEvent(tidings.Event{}))
		_, createErr := c.CreateDestination(t.Context(), tidings.NewDestination{URL: &c.receiver.URL})
		_, enableErr := c.ChangeDestination(t.Context(), c.ID, tidings.DestinationChange{State: new(tidings.Active)})
		_, testErr := c.TestDestination(t.Context(), c.ID, tidings.Test{})
		for _, err := range []error{createErr, enableErr, testErr} {
			assertProblem(t, err, http.StatusUnprocessableEntity, tidings.CodeLimitReached, "kind")
		}
		otherCustomer.deliverEvent()

		setAllowedKinds(tidings.Slack, tidings.Webhook)
		testutil.AssertEqual(t, "state after the kind is allowed again", c.getDestination().State, tidings.Disabled)
		testutil.AssertEqual(t, "request count", len(c.receiver.ListRequests()), 1)
		c.receiver.SetStatus(http.StatusOK)
		c.applyChange(tidings.DestinationChange{State: new(tidings.Active)})
		testutil.RequireValue(c.ReplayDelivery(t.Context(), failedDelivery.ID))(t)
		testutil.AssertEqual(t, "state after a replay", c.waitForAttempts(failedDelivery.EventID, 1).State, tidings.Succeeded)
		testutil.AssertEqual(t, "tenant profile after unrelated changes", testutil.RequireValue(s.Client.Tenant(t.Context(), "mosaicdeck"))(t).Profile, "mosaicdeck")
	})
}

func TestCreateDestination_Concurrent_RespectsMaxDestinations(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		nodes, receiver := startNodePair(s, "acme"), st.NewReceiver(t)
		testutil.RequireValue(s.Client.SetTenant(t.Context(), "acme", tidings.TenantChange{MaxDestinations: new(3)}))(t)
		errs := make(chan error, 10)
		for i := range cap(errs) {
			go func() {
				_, err := nodes[i%2].CreateDestination(t.Context(), tidings.NewDestination{URL: &receiver.URL})
				errs <- err
			}()
		}
		for range cap(errs) {
			if err := <-errs; err != nil {
				assertProblem(t, err, http.StatusUnprocessableEntity, tidings.CodeLimitReached, "")
			}
		}
		created := testutil.CollectAll(t, nodes[0].Destinations(t.Context(), tidings.Paging{}))
		testutil.AssertEqual(t, "destination count", len(created), 3)
		testutil.RequireNoError(t, nodes[0].DeleteDestination(t.Context(), created[0].ID))
		st.CreateReceiverDestination(t, nodes[1], tidings.DestinationChange{})
	})
}

func TestChangeDestination_ProfileChanged_PendingRetryUsesNewProfile(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t, st.WithCatalog(t, `profiles: {next: {extends: mosaic, body: {version: "2027-01-01", deliveryId: $deliveryId, event: $event}}}`))
	c := newCustomer(t, s, "mosaic")
	c.receiver.SetStatus(http.StatusInternalServerError)
	dueAt := c.waitForAttempts(c.publishEvent(tidings.Event{}), 1).NextAttemptAt
	c.applyChange(tidings.DestinationChange{Profile: new("next")})
	advanceClockTo(t, s, dueAt)
	for _, version := range []string{"2026-09-28", "2027-01-01"} {
		testutil.AssertEqual(t, "version", getJSONString(t, c.assertSigned(c.receiver.WaitForRequest()).Body, "version"), version)
	}
}

func TestDefaultProfile_Changed_ExistingTenantsKeepTheirProfile(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	c := &customer{Client: s.Client.For("early"), t: t}
	c.Destination, c.receiver = st.CreateReceiverDestination(t, c.Client, tidings.DestinationChange{})
	s.Config.Profile = "foreshock"
	c.restartServer(s)
	for tenant, expected := range map[string]string{"early": "standard", "late": "foreshock"} {
		d, _ := st.CreateReceiverDestination(t, s.Client.For(tenant), tidings.DestinationChange{})
		testutil.AssertEqual(t, tenant, d.Profile, expected)
	}

	testutil.RequireValue(s.Client.SetTenant(t.Context(), "early", tidings.TenantChange{Profile: new("mosaic")}))(t)
	id := c.publishEvent(tidings.Event{})
	testutil.AssertEqual(t, "the event in the destination's profile", string(testutil.RequireValue(c.Event(t.Context(), id, c.ID))(t)), string(c.assertSigned(c.receiver.WaitForRequest()).Body))
	testutil.AssertEqual(t, "the event in the tenant's profile", getJSONString(t, testutil.RequireValue(c.Event(t.Context(), id, ""))(t), "object"), "event")

	tenantClient := s.NewClientWithKey(testutil.RequireValue(c.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleTenant}))(t).Key)
	_, err := tenantClient.ChangeDestination(t.Context(), c.ID, tidings.DestinationChange{Profile: new("github")})
	assertProblem(t, err, http.StatusForbidden, tidings.CodeForbidden, "profile")
	_, err = tenantClient.SetTenant(t.Context(), "early", tidings.TenantChange{MaxDestinations: new(1000)})
	assertProblem(t, err, http.StatusForbidden, tidings.CodeForbidden, "")
}
