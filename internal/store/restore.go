package store

import (
	"context"
	"fmt"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

// selectPostgresIdentity returns a value that physical replication preserves, and that restoring a dump changes.
const selectPostgresIdentity = `SELECT concat_ws('/', c.system_identifier, d.oid, 'installation'::regclass::oid)
	FROM pg_control_system() c, pg_database d WHERE d.datname = current_database()`

// detectRestore creates the installation's row, and pauses dispatch if the database is a restore.
func (s *Store) detectRestore(ctx context.Context) error {
	err := s.RunTransaction(ctx, func(tx *Tx) error {
		tx.acquireLocks(schemaLock)
		if err := tx.ensureInstallation(); err != nil {
			return err
		}
		detect := tx.consumeBackupMarker
		if s.isPostgres() {
			detect = tx.updateDatabaseIdentity
		}
		isRestore, err := detect()
		if isRestore || s.config.IsRestored {
			tx.SetDispatchPaused(true)
			tx.InsertAuditEntry(tidings.AuditEntry{Actor: SystemActor, Action: "dispatch.pause", Detail: "reason=restored"})
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("check whether the database was restored: %w", err)
	}
	return nil
}

func (tx *Tx) ensureInstallation() error {
	var maxSeq domain.Seq
	if _, err := tx.queryRow(`SELECT COALESCE(max(seq), 0) FROM events`, nil, &maxSeq); err != nil {
		return err
	}
	var lastClockTime time.Time
	if maxSeq > 0 {
		lastClockTime = maxSeq.GetTime()
	}
	tx.bufferWrite(`INSERT INTO installation (id, database_identity, is_dispatch_paused, last_clock_time) VALUES (1, '', FALSE, $1)
		ON CONFLICT DO NOTHING`, lastClockTime)
	return nil
}

// consumeBackupMarker reports whether sqlite.BackUpDatabase wrote the file, and clears its marker.
func (tx *Tx) consumeBackupMarker() (isRestore bool, err error) {
	var userVersion int64
	if _, err := tx.queryRow(`SELECT user_version FROM pragma_user_version`, nil, &userVersion); err != nil || userVersion == 0 {
		return false, err
	}
	return true, tx.runScript(`PRAGMA user_version = 0`)
}

// updateDatabaseIdentity stores the database's identity, and reports whether it replaced another.
func (tx *Tx) updateDatabaseIdentity() (isRestore bool, err error) {
	var stored, current string
	if _, err := tx.queryRow(`SELECT database_identity, (`+selectPostgresIdentity+`) FROM installation`, nil, &stored, &current); err != nil || stored == current {
		return false, err
	}
	tx.bufferWrite(`UPDATE installation SET database_identity = $1`, current)
	return stored != "", nil
}
