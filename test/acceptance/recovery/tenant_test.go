package recovery_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

// populateTenant creates rows for the tenant in every table that has per-tenant rows.
func populateTenant(t *testing.T, s *Server, name string) {
	t.Helper()
	client := s.Client.For(name)
	d, _ := CreateReceiverDestination(t, client, activeSettings)
	event := newEventWithSubjects("e", "ann")
	event.Novelty, event.OrderingKey = map[string]string{"channel": "UC1"}, "k"
	PublishEvent(t, client, event)
	for _, key := range []string{"open", "closed"} {
		testutil.RequireValue(client.Report(t.Context(), "coverage", key, tidings.Report{Subjects: []string{"ann"}, Data: []byte(`{"status":"lagging"}`)}))(t)
	}
	testutil.RequireValue(client.CloseCondition(t.Context(), "coverage", "closed", tidings.Closing{}))(t)
	testutil.RequireValue(client.TestDestination(t.Context(), d.ID, tidings.Test{}))(t)
	testutil.RequireValue(client.RotateSecret(t.Context(), d.ID, tidings.Rotation{}))(t)
	testutil.RequireValue(client.CreatePortalLink(t.Context()))(t)
	runSuppression(t, client, tidings.NewSuppression{Subject: "bob"})
	runReplay(t, client, tidings.ReplayRange{})
	WaitForEmptyQueue(t, client)
	s.Stats.FlushCounts(t.Context())
}

var installationTables = []string{"event_types", "installation", "keyring", "migrations", "nodes", "operator_events", "tenant_tombstones"}

func TestDeleteTenant_AfterPurge_LeavesNoRows(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		db := openDatabase(t, s)
		countTenantRows := func() map[string]int {
			s.Stats.FlushCounts(t.Context())
			counts := db.countRowsByTable()
			// Server-wide rollups, and the idempotency record of a multi-tenant batch, belong to no tenant.
			counts["rollups"], counts["idempotency_records"] = db.countRows(`rollups WHERE scope_id <> 0`), db.countRows(`idempotency_records WHERE tenant_id <> 0`)
			delete(counts, "audit_log") // its entries outlive their tenant
			return counts
		}
		PublishEvent(t, acme, tidings.Event{ID: "pruned", Subjects: []string{"ann"}, Novelty: map[string]string{"channel": "old"}})
		s.AdvanceClock(31 * day)
		waitUntilPruned(t, acme, "pruned")
		testutil.RequireNoError(t, s.Client.DeleteTenant(t.Context(), "acme"))
		waitUntilPurged := func() {
			testutil.WaitUntil(t, "the tenant is purged", func() bool { return db.countRows(`tenants WHERE is_deleted`) == 0 })
		}
		waitUntilPurged()
		if remaining := db.countRows("novelty") + db.countRows("subject_references"); remaining > 0 {
			t.Errorf("%d rows of a pruned event remain, expected 0", remaining)
		}
		populateTenant(t, s, "other")
		countsBefore := countTenantRows()

		createAcmeTenant(t, s)
		populateTenant(t, s, "acme")
		tenantClient := newClientWithRole(t, s, "acme", tidings.RoleTenant)
		testutil.RequireValue(s.Client.PublishBatch(t.Context(), []tidings.Event{{Tenant: "acme", Type: "t", Subjects: []string{"ann"}, Data: []byte(`{}`)}}))(t)
		WaitForEmptyQueue(t, acme) // the statistics of this attempt are still buffered in memory
		paused, _ := CreateReceiverDestination(t, acme, pausedSettings)
		runReplay(t, acme, tidings.ReplayRange{Destination: paused.ID, Include: tidings.IncludeMissing})
		// These rows need a mail server or a broker.
		for _, insert := range []string{`alert_email_states VALUES ('acme', '{}')`, `email_queue VALUES ('id', 'acme', 'ops@example.com', '{}', 0, 0, 0)`,
			fmt.Sprintf(`invalid_messages VALUES (%d, 'id', 'orders', 'acme', '', '')`, domain.GetFirstSeqAt(s.Service.GetTime()))} {
			testutil.RequireValue(db.Exec(`INSERT INTO ` + insert))(t)
		}
		deletedDestination, _ := CreateReceiverDestination(t, acme, disabledSettings)
		testutil.RequireNoError(t, acme.DeleteDestination(t.Context(), deletedDestination.ID))
		publishCopies(t, acme, 3, newEventWithSubjects("pending", "ann"))
		for _, table := range queryColumn[string](db, db.listTablesQuery) {
			if db.countRows(table) <= countsBefore[table] && !slices.Contains(installationTables, table) {
				t.Errorf("the test created no row for the tenant in table %s", table)
			}
		}
		testutil.RequireNoError(t, s.Client.DeleteTenant(t.Context(), "acme"))
		assertProblem(t, getError(tenantClient.Feed(t.Context(), tidings.FeedQuery{})), 401, tidings.CodeUnauthorized)
		assertFeed(t, acme, tidings.FeedQuery{})
		waitUntilPurged()
		if countsAfter := countTenantRows(); !maps.Equal(countsAfter, countsBefore) {
			t.Errorf("row counts differ:\nbefore the tenant was created: %v\nafter it was purged: %v", countsBefore, countsAfter)
		}
	})
}
