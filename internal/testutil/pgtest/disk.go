package pgtest

import (
	"context"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
)

// FillDisk makes the server's writes fail until it is restarted, by setting RLIMIT_FSIZE.
// The next commit causes an unrecoverable PANIC, as a full WAL disk does. It requires Linux.
func (s *Server) FillDisk(t testing.TB) {
	t.Helper()
	program := RequireProgram(t, "prlimit")
	ctx, cancel := context.WithTimeout(context.Background(), operationTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.buildURL("postgres"))
	requireNoError(t, err)
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, `SELECT split_part(pg_read_file('postmaster.pid'), E'\n', 1) UNION ALL SELECT pid::text FROM pg_stat_activity`)
	pids, err := pgx.CollectRows(rows, pgx.RowTo[string])
	requireNoError(t, err)
	for i, pid := range pids {
		// Running as the server's user requires no privilege. Any process but the postmaster (index 0) may have exited.
		if output, err := s.workspace.NewCommand(program, "--pid", pid, "--fsize=4096:").CombinedOutput(); err != nil && i == 0 {
			requireNoError(t, fmt.Errorf("prlimit: %w\n%s", err, output))
		}
	}
}
