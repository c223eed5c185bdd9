package store

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/keyring"
)

// ErrWrongMasterKey means that the keyring is wrapped with another master key.
var ErrWrongMasterKey = errors.New("the master key is not the one that this database was set up with: " +
	"set TIDINGS_MASTER_KEY to that one, or to change it, give the old one as TIDINGS_PREVIOUS_MASTER_KEY")

const selectKeyring = `SELECT wrapped FROM keyring`

// loadKeyring creates the keyring at the first start, and rewraps it if the master key has changed.
func (s *Store) loadKeyring(ctx context.Context) error {
	return s.RunTransaction(ctx, func(tx *Tx) error {
		tx.acquireLocks(schemaLock)
		tx.bufferWrite(`INSERT INTO keyring (id, wrapped) VALUES (1, $1) ON CONFLICT DO NOTHING`, keyring.New().WrapKeys(s.config.MasterKey))
		var wrapped []byte
		if _, err := tx.queryRow(selectKeyring, nil, &wrapped); err != nil {
			return err
		}
		keys, usesPreviousKey, err := s.config.unwrapKeyring(wrapped)
		if err != nil {
			return err
		}
		s.keyring = keys
		if usesPreviousKey {
			tx.bufferWrite(`UPDATE keyring SET wrapped = $1`, keys.WrapKeys(s.config.MasterKey))
			tx.InsertAuditEntry(tidings.AuditEntry{Actor: SystemActor, Action: rotateMasterKeyAction})
			s.config.Log.Info("changed the master key")
		}
		return nil
	})
}

func (c Config) unwrapKeyring(wrapped []byte) (keys *keyring.Keyring, usesPreviousKey bool, err error) {
	if keys, err = keyring.UnwrapKeys(c.MasterKey, wrapped); err == nil {
		return keys, false, nil
	}
	if keys, err = keyring.UnwrapKeys(c.PreviousMasterKey, wrapped); err != nil {
		return nil, false, ErrWrongMasterKey
	}
	return keys, true, nil
}

// encryptColumn encrypts a non-empty value of the row seq, if isEncrypted is set.
// Deleted bytes can remain in a database's pages, logs and backups; this keeps them unreadable there.
func (s *Store) encryptColumn(isEncrypted bool, seq domain.Seq, value []byte) []byte {
	if !isEncrypted || len(value) == 0 {
		return value
	}
	return s.keyring.EncryptValue(value, buildItemAAD(seq))
}

// decryptColumns reverses encryptColumn, in place.
func (s *Store) decryptColumns(isEncrypted bool, seq domain.Seq, values ...*[]byte) (err error) {
	for _, value := range values {
		if isEncrypted && len(*value) > 0 {
			if *value, err = s.keyring.DecryptValue(*value, buildItemAAD(seq)); err != nil {
				return err
			}
		}
	}
	return nil
}

// buildItemAAD binds a ciphertext to its row. Stored data depends on these bytes.
func buildItemAAD(seq domain.Seq) []byte {
	return binary.BigEndian.AppendUint64([]byte("item"), uint64(seq))
}
