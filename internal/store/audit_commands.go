package store

import (
	"context"
	"database/sql"
	"os"
	"os/user"
	"strconv"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite"
)

// Commands that open the database without a server have no Store, and can meet a schema that has no audit log yet.

const rotateMasterKeyAction = "master_key.rotate"

// buildCommandAuditArgs returns the arguments of insertAuditEntry for an action of this process's account.
func buildCommandAuditArgs(action string) sqldb.Args {
	accountName := strconv.Itoa(os.Getuid()) // a container's account can have no name
	if account, err := user.Current(); err == nil {
		accountName = account.Username
	}
	return buildAuditArgs(domain.GetFirstSeqAt(time.Now()), tidings.AuditEntry{Actor: "cli:" + accountName, Action: action})
}

// hasAuditLog is false if no server has migrated the database since the audit log was introduced.
func hasAuditLog(ctx context.Context, db *sql.DB, isPostgres bool) (exists bool, err error) {
	query := `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'audit_log')`
	if isPostgres {
		query = `SELECT to_regclass('audit_log') IS NOT NULL`
	}
	err = db.QueryRowContext(ctx, query).Scan(&exists)
	return exists, err
}

// AuditBackup records that the SQLite database in directory was backed up. A server may be using the database.
func AuditBackup(ctx context.Context, directory string) error {
	db, err := sqlite.OpenWithoutFileLock(directory)
	if err != nil {
		return err
	}
	defer db.Close()
	if exists, err := hasAuditLog(ctx, db, false); !exists || err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, commandWriteTimeout)
	defer cancel()
	for {
		_, err := db.ExecContext(ctx, insertAuditEntry, buildCommandAuditArgs("database.backup")...)
		if ctx.Err() != nil || !sqlite.IsBusy(err) {
			return err
		}
	}
}
