package postgres

import (
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidings/tidings/internal/store/sqldb"
)

const cancelledWaitKey = "isStandbyWaitCancelled"

var errNotReplicated = sqldb.WrapUnavailable(errors.New("the commit's wait for the synchronous standby was cancelled"))

// recordCancelledWait detects the warning with which PostgreSQL reports a commit as successful although the standby
// has not confirmed it. The message is localized and the SQLSTATE is generic, so only the routine identifies it.
func recordCancelledWait(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine == "SyncRepWaitForLSN" {
		conn.CustomData()[cancelledWaitKey] = true
	}
}

// checkReplication returns an error if recordCancelledWait detected a warning on conn since the previous call.
func checkReplication(conn *pgconn.PgConn) error {
	if conn.CustomData()[cancelledWaitKey] == nil {
		return nil
	}
	delete(conn.CustomData(), cancelledWaitKey)
	return errNotReplicated
}
