package ingest

import (
	"errors"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tidings/tidings/internal/store"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

func TestCommitOrSplit_CorruptionError_FailsOnlyThatRequest(t *testing.T) {
	for _, code := range []string{"XX000", "XX001", "XX002", "58P01"} {
		t.Run(code, func(t *testing.T) {
			url := pgtest.CreateDatabase(t)
			f := newFixture(t, url)
			conn := testutil.RequireValue(pgx.Connect(t.Context(), url))(t)
			defer conn.Close(t.Context())
			testutil.RequireValue(conn.Exec(t.Context(), `CREATE FUNCTION raise_error() RETURNS trigger LANGUAGE plpgsql
				AS $$ BEGIN RAISE 'invalid page' USING ERRCODE = '`+code+`'; END $$;
				CREATE TRIGGER corrupt BEFORE INSERT ON events FOR EACH ROW WHEN (NEW.public_id = 'corrupt') EXECUTE FUNCTION raise_error()`))(t)
			before, corrupt, after := newRequest("before"), newRequest("corrupt"), newRequest("after")
			waitForCommit := f.enqueueRequests(before, corrupt, after)
			f.commitPending()
			waitForCommit()

			testutil.RequireNoError(t, errors.Join(before.Err, after.Err))
			if corrupt.Err == nil || errors.Is(corrupt.Err, store.ErrUnavailable) {
				t.Errorf("err=%v, expected a permanent error", corrupt.Err)
			}
			if expected := `tenants=[acme] error="ERROR: invalid page (SQLSTATE ` + code; !strings.Contains(f.log.String(), expected) {
				t.Errorf("log=%s, expected it to contain %s", f.log, expected)
			}
		})
	}
}

func TestCommitOrSplit_TableFileCannotGrow_ReturnsUnavailable(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("FillDisk requires Linux")
	}
	server := pgtest.StartServer(t)
	f := newFixture(t, server.CreateDatabase(t))
	f.createJob()
	server.FillDisk(t)
	var eventIDs []string // more than fit in the table's first page
	for i := range 200 {
		eventIDs = append(eventIDs, strconv.Itoa(i))
	}
	request := newRequest(eventIDs...)
	waitForCommit := f.enqueueRequests(request)
	f.commitPending()
	waitForCommit()
	if !errors.Is(request.Err, store.ErrUnavailable) {
		t.Errorf("err=%v, expected ErrUnavailable", request.Err)
	}
}
