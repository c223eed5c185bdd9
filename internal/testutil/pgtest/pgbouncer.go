package pgtest

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidings/tidings/internal/testutil/daemontest"
)

// Every server connection is reset after each transaction, so that relying on
// session state fails immediately and not only under load.
const pgBouncerConfig = `[databases]
* = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
max_client_conn = 300
server_reset_query_always = 1
`

// StartPgBouncer starts PgBouncer in transaction mode in front of a database from
// this package, and returns the database's URL through PgBouncer.
func StartPgBouncer(t testing.TB, url string) string {
	t.Helper()
	program := RequireProgram(t, "pgbouncer")
	target, err := pgconn.ParseConfig(url)
	requireNoError(t, err)
	w, err := daemontest.NewUnprivilegedWorkspace()
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, w.RemoveDirectory()) })
	requireNoError(t, w.WriteFile("users", fmt.Sprintf("%q %q\n", target.User, target.Password)))

	var poolerURL string
	requireNoError(t, daemontest.StartOnFreePort(func(port int) error {
		requireNoError(t, w.WriteFile("pgbouncer.ini", fmt.Sprintf(pgBouncerConfig, target.Port, port)))
		d, err := w.StartDaemon("process up", "KILL", program, "pgbouncer.ini")
		if err != nil {
			return err
		}
		t.Cleanup(d.StopProcess)
		poolerURL = buildLoopbackURL(target.User, target.Password, port, target.Database)
		return nil
	}))
	return poolerURL
}
