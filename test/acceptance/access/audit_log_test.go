package access_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/store"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// assertEntries compares each entry's actor, action, tenant, target, fields and detail with one line of expected.
func assertEntries(t *testing.T, entries []tidings.AuditEntry, expected ...string) {
	t.Helper()
	var lines []string
	for _, e := range entries {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(e.Actor, e.Action, e.Tenant, e.Target, e.Fields, e.Detail)), " "))
	}
	testutil.AssertEqual(t, "entries", "\n"+strings.Join(lines, "\n"), "\n"+strings.Join(expected, "\n"))
}

func createDestination(t *testing.T, client *tidings.Client, id, url string) {
	t.Helper()
	testutil.RequireValue(client.CreateDestination(t.Context(), tidings.NewDestination{ID: id, URL: &url}))(t)
}

func TestAuditLog_Changes_RecordFieldNamesAndNoValues(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		ctx, acme, url := t.Context(), s.Client.For("acme"), st.NewReceiver(t).URL
		key := createKey(t, s, "", tidings.RoleBackend)
		backend := s.NewClientWithKey(key.Key).For("acme")
		created := testutil.RequireValue(backend.CreateDestination(ctx, tidings.NewDestination{ID: "hook", URL: new(url + "/canary"),
			Headers: &map[string]string{"X-Canary": "canary"}, Description: new("canary")}))(t)
		// Only state and auth differ from the stored destination.
		testutil.RequireValue(acme.ChangeDestination(ctx, "hook", tidings.DestinationChange{State: new(tidings.Paused), Description: new("canary"),
			Headers: &created.Headers, MaxInFlight: new(0), EventTypes: &[]string{}, Auth: &tidings.Auth{Type: tidings.AuthBearer, Token: "canary"}}))(t)
		if _, err := acme.ChangeDestination(ctx, "hook", tidings.DestinationChange{RateLimit: new(-1.0)}); err == nil {
			t.Fatal("rateLimit=-1 was accepted")
		}
		suppression := testutil.RequireValue(acme.Suppress(ctx, tidings.NewSuppression{Subject: "canary", Note: "canary", Erase: true}))(t)
		reader := createKey(t, s, "acme", tidings.RoleReader)
		testutil.RequireNoError(t, s.Client.RevokeKey(ctx, reader.ID))

		entries := listAuditEntries(t, s.Client, tidings.AuditQuery{Limit: 2})
		assertEntries(t, entries,
			"admin-key key.revoke acme "+reader.ID+" []",
			"admin-key key.create acme "+reader.ID+" [role description] role=reader",
			"admin-key suppression.create acme "+suppression.ID+" [subject erase note]",
			"admin-key destination.update acme hook [state auth] state=paused",
			"key:"+key.ID+" destination.create acme hook [id url description headers]",
			"admin-key key.create "+key.ID+" [role description] role=backend")
		if e := entries[4]; e.ActorName != "a backend" || e.Role != tidings.RoleBackend || e.At.Before(key.CreatedAt) {
			t.Errorf("entry=%+v, expected the key's description and role, and a time after its creation", e)
		}
		for _, format := range []tidings.ExportFormat{"jsonl", "csv"} {
			var file strings.Builder
			testutil.RequireNoError(t, s.Client.ExportAuditLog(ctx, &file, tidings.AuditExport{Format: format}))
			if text := strings.ToLower(file.String()); strings.Count(text, "127.0.0.1") != len(entries) || strings.Contains(text, "canary") ||
				strings.Contains(text, "tdk_") || strings.Contains(text, "whsec_") {
				t.Errorf("the %s export lacks entries, or contains a submitted value or a secret:\n%s", format, text)
			}
		}
		for expectedCount, query := range map[int]tidings.AuditQuery{
			0: {Action: "key"}, 1: {Actor: "key:" + key.ID, Target: "hook"}, 2: {Action: "key.create"}, 3: {Action: "key.*"},
			4: {Since: entries[4].At, Until: entries[0].At},
		} {
			testutil.AssertEqual(t, fmt.Sprintf("entry count of %+v", query), len(listAuditEntries(t, s.Client, query)), expectedCount)
		}
		testutil.AssertEqual(t, "status for a malformed pattern", s.SendRequest("GET /v1/audit-log?action=*.create", "").Status, http.StatusUnprocessableEntity)
	})
}

func TestAuditLog_Tenant_SeesOnlyItsOwnDestinations(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		ctx, receiver := t.Context(), st.NewReceiver(t)
		key := createKey(t, s, "acme", tidings.RoleTenant)
		tenant := s.NewClientWithKey(key.Key)
		createDestination(t, s.Client.For("other"), "hook", receiver.URL)
		createDestination(t, s.Client.For("acme"), "hook", receiver.URL)
		testutil.RequireValue(tenant.RotateSecret(ctx, "hook", tidings.Rotation{}))(t)
		receiver.SetStatus(http.StatusGone)
		st.PublishEvent(t, s.Client.For("acme"), tidings.Event{})
		st.WaitForDelivery(t, tenant, tidings.DeliveryQuery{State: tidings.Failed}, 1)

		entries := listAuditEntries(t, tenant, tidings.AuditQuery{})
		assertEntries(t, entries, "system destination.disable acme hook [state] reason=gone",
			"key:"+key.ID+" destination.rotate_secret acme hook []", "operator destination.create acme hook [id url]")
		testutil.AssertEqual(t, "the operator's address and role", entries[2].Address+string(entries[2].Role), "")
		assertEntries(t, listAuditEntries(t, tenant, tidings.AuditQuery{Actor: "admin-key"}))
		assertEntries(t, listAuditEntries(t, tenant, tidings.AuditQuery{Action: "key.create"}))

		testutil.RequireNoError(t, s.Client.DeleteTenant(ctx, "acme"))
		for hasMore := true; hasMore; {
			hasMore = testutil.RequireValue(s.Maintenance.PurgeTenants(ctx))(t)
		}
		testutil.RequireValue(s.Client.SetTenant(ctx, "acme", tidings.TenantChange{}))(t)
		assertEntries(t, listAuditEntries(t, s.NewClientWithKey(createKey(t, s, "acme", tidings.RoleTenant).Key), tidings.AuditQuery{}))
		assertEntries(t, listAuditEntries(t, s.Client.For("acme"), tidings.AuditQuery{Action: "tenant.delete"}), "admin-key tenant.delete acme acme []")
		testutil.AssertEqual(t, "entries about the deleted tenant's destination", len(listAuditEntries(t, s.Client.For("acme"), tidings.AuditQuery{Target: "hook"})), 3)
	})
}

func TestAuditLog_SparseMatches_AreFoundAndExpire(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		old := createKey(t, s, "", tidings.RoleViewer)
		s.AdvanceClock(200 * 24 * time.Hour)
		testutil.RequireNoError(t, s.Store.RunTransaction(t.Context(), func(tx *store.Tx) error {
			for range 1500 { // more than one page reads
				tx.InsertAuditEntry(tidings.AuditEntry{Actor: store.SystemActor, Action: "filler.create"})
			}
			return nil
		}))
		testutil.RequireValue(s.Maintenance.PruneAuditLog(t.Context()))(t)
		assertEntries(t, listAuditEntries(t, s.Client, tidings.AuditQuery{Action: "key.*"}), "admin-key key.create "+old.ID+" [role description] role=viewer")
		s.AdvanceClock(166 * 24 * time.Hour)
		testutil.WaitUntil(t, "the entry older than 365 days is deleted", func() bool {
			testutil.RequireValue(s.Maintenance.PruneAuditLog(t.Context()))(t)
			return len(listAuditEntries(t, s.Client, tidings.AuditQuery{Action: "key.create"})) == 0
		})
		testutil.AssertEqual(t, "newer entries", len(listAuditEntries(t, s.Client, tidings.AuditQuery{Limit: 1000})), 1500)
	})
}

func TestAuditLog_EntryCannotBeWritten_RollsBackChange(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	db := testutil.RequireValue(sqlite.OpenWithoutFileLock(s.Config.Data))(t)
	defer db.Close()
	testutil.RequireValue(db.Exec(`CREATE TRIGGER fail_audit BEFORE INSERT ON audit_log BEGIN SELECT RAISE(ABORT, 'injected'); END`))(t)
	testutil.AssertEqual(t, "status of the change", s.SendRequest("PUT /v1/tenants/acme", "{}").Status, http.StatusInternalServerError)
	testutil.AssertEqual(t, "status of the tenant", s.SendRequest("GET /v1/tenants/acme", "").Status, http.StatusNotFound)
}

func TestAuditLog_ForwardedAddress_IsTrustedOnlyFromListedProxies(t *testing.T) {
	t.Parallel()
	for proxy, expected := range map[string]string{"": "127.0.0.1", "10.0.0.0/8": "127.0.0.1", "127.0.0.1/32": "192.0.2.7"} {
		s := st.StartServer(t, func(c *server.Config) {
			if proxy != "" {
				c.TrustedProxy = []server.Network{server.Network(netip.MustParsePrefix(proxy))}
			}
		})
		s.SendRequest("PUT /v1/tenants/acme", "{}", "X-Forwarded-For: 198.51.100.1, 192.0.2.7")
		testutil.AssertEqual(t, "address with proxy="+proxy, listAuditEntries(t, s.Client, tidings.AuditQuery{})[0].Address, expected)
	}
}

func TestAuditLog_CommandsOnTheDatabase_AreRecordedAndCarried(t *testing.T) {
	t.Parallel()
	ctx, s, restored := t.Context(), st.StartServer(t), t.TempDir()
	rotateMasterKey := func(url, previous, next string) {
		testutil.RequireValue(store.RewrapKeyring(ctx, store.Config{Directory: s.Config.Data, URL: url, PreviousMasterKey: previous, MasterKey: next}))(t)
	}
	listActions := func(s *st.Server) (actions string) {
		for _, entry := range listAuditEntries(t, s.Client, tidings.AuditQuery{}) {
			actorKind, _, _ := strings.Cut(entry.Actor, ":")
			actions += actorKind + " " + entry.Action + ", "
		}
		return actions
	}
	createKey(t, s, "", tidings.RoleViewer)
	rotateMasterKey("", st.MasterKey, "another "+st.MasterKey)
	testutil.RequireNoError(t, store.AuditBackup(ctx, s.Config.Data))
	testutil.RequireNoError(t, sqlite.BackUpDatabase(ctx, s.Config.Data, filepath.Join(restored, sqlite.FileName)))
	const expected = "cli database.backup, cli master_key.rotate, admin-key key.create, "
	testutil.AssertEqual(t, "actions", listActions(s), expected)

	url := pgtest.CreateDatabase(t)
	testutil.RequireNoError(t, store.CopyToPostgres(ctx, restored, url, func(store.CopyProgress) {}))
	rotateMasterKey(url, "another "+st.MasterKey, st.MasterKey)
	testutil.AssertEqual(t, "actions after a restore and a copy", listActions(st.StartServer(t, st.WithDatabase(url))),
		"cli master_key.rotate, cli database.copy, system dispatch.pause, "+expected)
}

func TestAuditLog_RepeatedSuppression_TargetsExistingSuppression(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), st.StartServer(t)
	acme := s.Client.For("acme")
	testutil.RequireValue(acme.SetTenant(ctx, "acme", tidings.TenantChange{}))(t)
	suppression := testutil.RequireValue(acme.Suppress(ctx, tidings.NewSuppression{Subject: "a"}))(t)
	testutil.RequireValue(acme.Suppress(ctx, tidings.NewSuppression{Subject: "a", Erase: true}))(t)
	assertEntries(t, listAuditEntries(t, s.Client, tidings.AuditQuery{Target: suppression.ID}),
		"admin-key suppression.create acme "+suppression.ID+" [subject erase]",
		"admin-key suppression.create acme "+suppression.ID+" [subject]")
}
