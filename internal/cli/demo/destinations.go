package demo

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
)

// The destination whose requests are printed.
const (
	featuredTenant      = "acme"
	featuredDestination = "orders"
)

var tenantProfiles = map[string]string{featuredTenant: "standard", "globex": "cloudevents", "initech": "shop-v1"}

// A destinationSpec defines a demo destination and the behavior of its receiver.
type destinationSpec struct {
	tenant, id, description string
	eventTypes              []string
	profile                 string // default: the tenant's
	retryDelays             []time.Duration
	isPaused                bool
	// getStatus returns the response status for a verified request at the given age of the simulated clock. Nil means always
	// 200.
	getStatus func(age time.Duration) int
}

// newOutageStatusFunc returns a getStatus function that returns status for ages from startAge down to endAge, and otherwise
// 200.
func newOutageStatusFunc(startAge, endAge time.Duration, status int) func(time.Duration) int {
	return func(age time.Duration) int {
		if age <= startAge && age >= endAge {
			return status
		}
		return http.StatusOK
	}
}

var destinationSpecs = []destinationSpec{
	{tenant: featuredTenant, id: featuredDestination, description: "Order fulfilment", eventTypes: []string{"order.*"},
		retryDelays: []time.Duration{time.Second, time.Minute, time.Hour}},
	// This destination's outage has ended, so replaying its dead letters succeeds.
	{tenant: featuredTenant, id: "accounting", description: "Accounting", eventTypes: []string{"order.paid", "invoice.*"}, profile: "standard-ed25519",
		retryDelays: []time.Duration{0}, getStatus: newOutageStatusFunc(11*time.Hour, 10*time.Hour, http.StatusBadGateway)},
	{tenant: "globex", id: "warehouse", description: "Warehouse", eventTypes: []string{"order.*"}},
	{tenant: "globex", id: "billing", description: "Billing", eventTypes: []string{"invoice.*"},
		retryDelays: []time.Duration{0, 30 * time.Minute, time.Hour}, getStatus: newOutageStatusFunc(4*time.Hour, 0, http.StatusServiceUnavailable)},
	{tenant: "initech", id: "crm", description: "Sales team's CRM", eventTypes: []string{"order.created"},
		getStatus: newOutageStatusFunc(time.Hour, 0, http.StatusPermanentRedirect)},
	{tenant: "initech", id: "reports", description: "Reports"},
	{tenant: "initech", id: "archive", description: "Archive", eventTypes: []string{"invoice.*"}, isPaused: true},
}

func (d *demo) createDestinations(ctx context.Context) error {
	for tenant, profile := range tenantProfiles {
		if _, err := d.server.Service.SetTenant(ctx, auth.NewSystemCaller(""), tenant, tidings.TenantChange{Profile: &profile}); err != nil {
			return err
		}
	}
	for _, spec := range destinationSpecs {
		change := tidings.DestinationChange{URL: new(d.receiver.url + spec.getPath()), Description: &spec.description, EventTypes: &spec.eventTypes,
			Profile: new(cmp.Or(spec.profile, tenantProfiles[spec.tenant])), Retry: &tidings.Retry{}}
		for _, delay := range spec.retryDelays {
			change.Retry.Delays = append(change.Retry.Delays, tidings.Duration(delay))
		}
		if spec.isPaused {
			change.State = new(tidings.Paused)
		}
		created, err := d.server.Service.CreateDestination(ctx, auth.NewSystemCaller(spec.tenant), tidings.NewDestination{ID: spec.id, DestinationChange: change})
		if err != nil {
			return err
		}
		if err := d.receiver.registerDestination(spec, created); err != nil {
			return err
		}
	}
	return nil
}

func (s destinationSpec) getPath() string { return "/" + s.tenant + "/" + s.id }
