package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/tidings/tidings/internal/store/sqldb/postgres"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite"
)

// commandWriteTimeout is long because the writer of a busy SQLite server rarely releases its lock.
const commandWriteTimeout = time.Minute

// RewrapKeyring wraps the keyring with config.MasterKey, and reports whether it was wrapped with the previous key.
// Servers may be running: they hold the unwrapped keyring, which does not change.
func RewrapKeyring(ctx context.Context, config Config) (isChanged bool, err error) {
	var db *sql.DB
	if config.URL == "" {
		if db, err = sqlite.OpenWithoutFileLock(config.Directory); err != nil {
			return false, err
		}
	} else {
		pools, err := postgres.OpenDatabase(ctx, config.URL)
		if err != nil {
			return false, err
		}
		defer pools.Close()
		db = pools.OpenStandardDB()
	}
	defer db.Close()

	ctx, cancel := context.WithTimeout(ctx, commandWriteTimeout)
	defer cancel()
	for {
		var wrapped []byte
		if err := db.QueryRowContext(ctx, selectKeyring).Scan(&wrapped); err != nil {
			return false, fmt.Errorf("read the keyring, which a server creates at its first start: %w", err)
		}
		keys, usesPreviousKey, err := config.unwrapKeyring(wrapped)
		if err != nil || !usesPreviousKey {
			return isChanged, err
		}
		// The next iteration verifies that this compare-and-swap took effect.
		err = swapKeyring(ctx, db, config.URL != "", wrapped, keys.WrapKeys(config.MasterKey))
		if err != nil && (ctx.Err() != nil || !sqlite.IsBusy(err)) {
			return false, fmt.Errorf("write the keyring: %w", err)
		}
		isChanged = true
	}
}

// swapKeyring replaces the wrapped keyring if it still equals current, and records that in the same transaction.
func swapKeyring(ctx context.Context, db *sql.DB, isPostgres bool, current, replacement []byte) error {
	isAudited, err := hasAuditLog(ctx, db, isPostgres)
	if err != nil {
		return err
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // fails only after Commit
	result, err := tx.ExecContext(ctx, `UPDATE keyring SET wrapped = $1 WHERE wrapped = $2`, replacement, current)
	if err != nil {
		return err
	}
	if rowCount, _ := result.RowsAffected(); rowCount > 0 && isAudited {
		if _, err := tx.ExecContext(ctx, insertAuditEntry, buildCommandAuditArgs(rotateMasterKeyAction)...); err != nil {
			return err
		}
	}
	return tx.Commit()
}
