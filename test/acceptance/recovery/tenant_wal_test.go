package recovery_test

import (
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

func TestDeleteTenant_AfterPurge_LeavesNoPayloadInSQLiteFiles(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		if s.Config.Database != "" {
			t.Skip("PostgreSQL keeps deleted rows until it vacuums them")
		}
		const canary = "CANARY"
		db := openDatabase(t, s)
		PublishEvent(t, acme, tidings.Event{Data: []byte(`{"name":"` + canary + `"}`)})
		testutil.RequireNoError(t, s.Client.DeleteTenant(t.Context(), "acme"))
		testutil.WaitUntil(t, "the tenant is purged", func() bool { return db.countRows(`tenants WHERE is_deleted`) == 0 })
		assertScrubbed(t, s, nil, canary)
	})
}
