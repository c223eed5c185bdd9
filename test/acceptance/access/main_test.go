// Package access_test tests roles, the audit log and single sign-on.
package access_test

import (
	"os"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

func createKey(t *testing.T, s *st.Server, tenant string, role tidings.Role) tidings.Key {
	t.Helper()
	return testutil.RequireValue(s.Client.For(tenant).CreateKey(t.Context(), tidings.NewKey{Role: role, Description: "a " + string(role)}))(t)
}

func listAuditEntries(t *testing.T, client *tidings.Client, query tidings.AuditQuery) []tidings.AuditEntry {
	t.Helper()
	return testutil.CollectAll(t, client.AuditLog(t.Context(), query))
}
