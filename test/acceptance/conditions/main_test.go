// Package conditions_test tests conditions, account alerts, chat destinations and Alertmanager ingestion against a running server.
package conditions_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestMain(m *testing.M) {
	// These are defaults: the command line is parsed afterwards.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "25", "rapid.steps": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(pgtest.RunTests(m))
}

const alertData = `{"rule":"site_down","summary":"Down: HTTP 500","url":"https://example.com/1"}`

func formatExposureData(stage string) string {
	return fmt.Sprintf(`{"customer_address_ref":"a1","evidence_ref":"e1","stage":%q}`, stage)
}

// A testTenant is one tenant of a test server. It remains valid after a restart.
type testTenant struct {
	t      *testing.T
	server *st.Server
	name   string
}

// runForTenant runs a test for the tenant acme on both databases.
func runForTenant(t *testing.T, test func(*testing.T, testTenant), options ...st.Option) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) { test(t, testTenant{t, s, "acme"}) }, options...)
}

func (tenant testTenant) getClient() *tidings.Client { return tenant.server.Client.For(tenant.name) }

func (tenant testTenant) switchTenant(name string) testTenant {
	return testTenant{tenant.t, tenant.server, name}
}

func (tenant testTenant) getTime() time.Time { return tenant.server.Service.GetTime() }

func (tenant testTenant) setProfile(name string) {
	tenant.t.Helper()
	testutil.RequireValue(tenant.server.Client.SetTenant(tenant.t.Context(), tenant.name, tidings.TenantChange{Profile: &name}))(tenant.t)
}

func (tenant testTenant) createSubscriber(eventTypes ...string) (tidings.Destination, *st.Receiver) {
	tenant.t.Helper()
	return st.CreateReceiverDestination(tenant.t, tenant.getClient(), tidings.DestinationChange{EventTypes: new(append([]string{}, eventTypes...))})
}

func (tenant testTenant) changeDestination(id string, change tidings.DestinationChange) {
	tenant.t.Helper()
	testutil.RequireValue(tenant.getClient().ChangeDestination(tenant.t.Context(), id, change))(tenant.t)
}

func (tenant testTenant) reportData(kind, key, data string) tidings.Transition {
	tenant.t.Helper()
	return tenant.reportCondition(kind, key, tidings.Report{Data: []byte(data)})
}

func (tenant testTenant) reportCondition(kind, key string, report tidings.Report) tidings.Transition {
	tenant.t.Helper()
	return testutil.RequireValue(tenant.getClient().Report(tenant.t.Context(), kind, key, report))(tenant.t)
}

func (tenant testTenant) closeCondition(kind, key string) tidings.Transition {
	tenant.t.Helper()
	return testutil.RequireValue(tenant.getClient().CloseCondition(tenant.t.Context(), kind, key, tidings.Closing{}))(tenant.t)
}

// runConditionTimers runs the reminder and expiry job to completion, so that a test can assert that nothing was due.
func (tenant testTenant) runConditionTimers() {
	tenant.t.Helper()
	for testutil.RequireValue(tenant.server.Maintenance.ProcessDueConditions(tenant.t.Context()))(tenant.t) {
		continue
	}
}

// runAlertReview runs the account alert job to completion.
func (tenant testTenant) runAlertReview() {
	tenant.t.Helper()
	for testutil.RequireValue(tenant.server.Maintenance.ReconcileAlerts(tenant.t.Context()))(tenant.t) {
		continue
	}
}

// listEventRecords returns the tenant's events, oldest first, including account alerts.
func (tenant testTenant) listEventRecords() []tidings.EventRecord {
	tenant.t.Helper()
	records := testutil.CollectAll(tenant.t, tenant.getClient().EventRecords(tenant.t.Context(), tidings.EventQuery{Alerts: true}))
	slices.Reverse(records)
	return records
}

func (tenant testTenant) assertEventTypes(expected ...string) {
	tenant.t.Helper()
	var actual []string
	for _, record := range tenant.listEventRecords() {
		actual = append(actual, record.Type)
	}
	assertListEqual(tenant.t, "event types of "+tenant.name, actual, expected...)
}

// listOpenConditions returns kind/key for each open condition.
func (tenant testTenant) listOpenConditions() (names []string) {
	tenant.t.Helper()
	for _, condition := range testutil.CollectAll(tenant.t, tenant.getClient().ConditionRecords(tenant.t.Context(), tidings.ConditionQuery{})) {
		names = append(names, condition.Kind+"/"+condition.Key)
	}
	return names
}

func (tenant testTenant) getFeedPage(query tidings.FeedQuery) []tidings.PublicEvent {
	tenant.t.Helper()
	return testutil.RequireValue(tenant.getClient().Feed(tenant.t.Context(), query))(tenant.t).Data
}

// listFeedValues returns the value at path of each event on a feed page.
func (tenant testTenant) listFeedValues(query tidings.FeedQuery, path string) []string {
	tenant.t.Helper()
	return listMemberTexts(tenant.getFeedPage(query), path)
}

// listRoutedDestinations returns the sorted ids of the destinations that have a delivery of eventID.
func (tenant testTenant) listRoutedDestinations(eventID string) (ids []string) {
	tenant.t.Helper()
	for _, delivery := range testutil.CollectAll(tenant.t, tenant.getClient().Deliveries(tenant.t.Context(), tidings.DeliveryQuery{Event: eventID})) {
		ids = append(ids, delivery.DestinationID)
	}
	slices.Sort(ids)
	return ids
}

// getRawMember returns the JSON value at a dot-separated path, or nil.
func getRawMember(document []byte, path string) []byte {
	object, _ := rawjson.ParseObject(document)
	return object.GetValue(strings.Split(path, ".")...)
}

func getMemberText(document []byte, path string) string {
	return string(rawjson.ConvertToText(getRawMember(document, path)))
}

// selectMembers returns the values at paths as a JSON array.
func selectMembers(document []byte, paths ...string) string {
	var values []string
	for _, path := range paths {
		values = append(values, string(getRawMember(document, path)))
	}
	return "[" + strings.Join(values, ",") + "]"
}

func listMemberTexts(events []tidings.PublicEvent, path string) (values []string) {
	for _, event := range events {
		values = append(values, getMemberText(event, path))
	}
	return values
}

func assertListEqual(t *testing.T, label string, actual []string, expected ...string) {
	t.Helper()
	if !slices.Equal(actual, expected) {
		t.Fatalf("%s: actual %q, expected %q", label, actual, expected)
	}
}
