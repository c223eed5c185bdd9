package delivery

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite/vfs"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestPublish_CorruptSQLitePage_FailsOnlyThatEvent(t *testing.T) {
	t.Parallel()
	s := servertest.StartServer(t)
	body := `{"id":"corrupt","type":"order.created","data":{"text":"` + strings.Repeat("x", 5*vfs.PageSize) + `"}}`
	testutil.AssertEqual(t, "status", s.SendRequest("POST /v1/events?tenant=acme", body).Status, http.StatusAccepted)
	s.StopGracefully()
	path := filepath.Join(s.Config.Data, sqlite.FileName)
	content := testutil.RequireValue(os.ReadFile(path))(t)
	// An overflow page begins with the 4-byte number of the next one.
	pageOffset := bytes.Index(content, bytes.Repeat([]byte("x"), vfs.PageSize-4)) - 4
	copy(content[pageOffset:], "\x7f\xff\xff\xff")
	testutil.RequireNoError(t, os.WriteFile(path, content, 0o600))

	s.StartStoppedServer()
	testutil.AssertEqual(t, "status of a repeat", s.SendRequest("POST /v1/events?tenant=acme", body).Status, http.StatusInternalServerError)
	testutil.AssertEqual(t, "the error is logged", strings.Contains(s.GetLog(), `tenants=[acme] error="database disk image is malformed`), true)
	servertest.PublishEvent(t, s.Client.For("acme"), tidings.Event{ID: "valid"})
	testutil.AssertEqual(t, "readiness", s.SendRequest("GET /readyz", "").Status, http.StatusOK)
}
