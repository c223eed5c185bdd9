package store

import "context"

// RequireReplication makes the commit wait until the synchronous standby has every row that the transaction read.
//
// A commit whose wait was interrupted is visible but not replicated, and PostgreSQL waits only in a transaction
// that wrote WAL. A row lock writes WAL, and this one conflicts with no statement.
func (tx *Tx) RequireReplication() {
	if tx.store.isPostgres() {
		tx.bufferWrite(`SELECT id FROM keyring WHERE id = 1 AND current_setting('synchronous_standby_names') <> '' FOR KEY SHARE`)
	}
}

// WaitForReplication returns once the synchronous standby, if there is one, has every row that is visible now.
func (s *Store) WaitForReplication(ctx context.Context) error {
	if !s.isPostgres() {
		return nil
	}
	return s.RunTransaction(ctx, func(tx *Tx) error {
		tx.RequireReplication()
		return nil
	})
}
