package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

// A tenantFixture is a tenant with one resource of each type. Each ID contains its name or is random.
type tenantFixture struct {
	name             string
	receiver         *st.Receiver
	idsByPlaceholder map[string]string
}

func newTenantFixture(t *testing.T, s *st.Server, name string) tenantFixture {
	t.Helper()
	ctx, client, receiver := t.Context(), s.Client.For(name), st.NewReceiver(t)
	destination := testutil.RequireValue(client.CreateDestination(ctx, tidings.NewDestination{ID: name + "-hook",
		URL: &receiver.URL, EventTypes: &[]string{"order.*"}, Retry: &tidings.Retry{Delays: []tidings.Duration{}},
		Headers: &map[string]string{"X-Token": "t"}, Filter: &tidings.Filter{Path: "skip", Exists: new(false)}}))(t)
	testutil.RequireValue(client.SetEventType(ctx, "example.type", tidings.EventTypeChange{}))(t)
	receiver.SetStatus(http.StatusInternalServerError)
	event := st.PublishEvent(t, client, tidings.Event{ID: name + "-event"})
	delivery := st.WaitForDelivery(t, client, tidings.DeliveryQuery{State: tidings.Failed}, 1)
	receiver.SetStatus(http.StatusOK)
	testutil.RequireValue(client.Report(ctx, "alert", name+"-disk", tidings.Report{Data: []byte(alertDataJSON)}))(t)
	replay := testutil.RequireValue(client.StartReplay(ctx, tidings.ReplayRange{Since: delivery.CreatedAt, DryRun: true}))(t)
	suppression := testutil.RequireValue(client.Suppress(ctx, tidings.NewSuppression{Subject: "someone"}))(t)
	readerKey := testutil.RequireValue(client.CreateReaderKey(ctx, tidings.NewReaderKey{}))(t)
	key := testutil.RequireValue(client.CreateKey(ctx, tidings.NewKey{Role: tidings.RoleReader}))(t)
	return tenantFixture{name, receiver, map[string]string{"TENANT": name, "DESTINATION": destination.ID, "EVENT": event, "DELIVERY": delivery.ID,
		"CONDITION": name + "-disk", "REPLAY": replay.ID, "SUPPRESSION": suppression.ID, "KEY": key.ID,
		"INVALID_MESSAGE": s.StoreInvalidMessage(name, "body"), "READER_KEY": readerKey.ID}}
}

// expandPlaceholders replaces each placeholder in text, such as <EVENT>, with the fixture's value.
func (f tenantFixture) expandPlaceholders(text string) string {
	for placeholder, id := range f.idsByPlaceholder {
		text = strings.ReplaceAll(text, "<"+placeholder+">", id)
	}
	return strings.ReplaceAll(text, "<URL>", f.receiver.URL)
}

func addTenantParameter(line, tenant string) string {
	if strings.Contains(line, "?") {
		return line + "&tenant=" + tenant
	}
	return line + "?tenant=" + tenant
}

func formatBearerHeader(key string) string { return "Authorization: Bearer " + key }

func createKey(t *testing.T, s *st.Server, tenant string, role tidings.Role) string {
	t.Helper()
	return testutil.RequireValue(s.Client.For(tenant).CreateKey(t.Context(), tidings.NewKey{Role: role}))(t).Key
}

func assertProblem(t *testing.T, label string, response st.Response, status int, code tidings.Code, field string) {
	t.Helper()
	var problem tidings.Problem
	err := json.Unmarshal([]byte(response.Body), &problem)
	if err != nil || response.Status != status || problem.Status != status || problem.Code != code || problem.Field != field ||
		problem.Detail == "" || !strings.HasPrefix(problem.Detail, field) || response.Header.Get("Content-Type") != "application/problem+json" {
		t.Errorf("%.120s: response=%d %.300s, expected status=%d code=%s field=%q", label, response.Status, response.Body, status, code, field)
	}
}

// snapshotStoredState lists all stored resources, without the fields that background work changes.
func snapshotStoredState(t *testing.T, s *st.Server) string {
	t.Helper()
	var snapshot strings.Builder
	for _, resource := range []string{"event-records", "deliveries", "destinations", "replays", "suppressions", "tenants", "keys", "invalid-messages"} {
		var page tidings.Page[struct{ ID, Name, UpdatedAt, Profile, MaxDestinations json.RawMessage }]
		response := s.SendRequest("GET /v1/"+resource+"?limit=1000", "")
		if err := json.Unmarshal([]byte(response.Body), &page); err != nil || response.Status != http.StatusOK {
			t.Fatalf("list %s: response=%d %s, expected a page with status 200", resource, response.Status, response.Body)
		}
		fmt.Fprintf(&snapshot, "%s: %s\n", resource, page.Data)
	}
	return snapshot.String()
}
