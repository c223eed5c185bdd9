package store

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// A Purpose is where a key is accepted.
type Purpose string

// Portal links and console sessions are also stored as keys. A key is valid only for its own purpose.
const (
	PurposeAPI         Purpose = "api"
	PurposeLink        Purpose = "link"
	PurposeSession     Purpose = "session"
	PurposePortalToken Purpose = "portal_token"
)

// A Key is a stored key, without its secret.
type Key struct {
	tidings.Key
	Purpose Purpose
	Parent  string // id of the key that created this link or session
	Actor   string // of a link or session, in the audit log
	// IssuerRole is the role of the key or user that a link or session derives from.
	IssuerRole tidings.Role
}

const keyColumns = `public_id, purpose, parent_id, role, tenant_name, description, expires_at, created_at, actor, issuer_role`

func scanKey(row sqldb.Row) (k Key, err error) {
	err = row.Scan(&k.ID, &k.Purpose, &k.Parent, &k.Role, &k.Tenant, &k.Description, &k.ExpiresAt, &k.CreatedAt, &k.Actor, &k.IssuerRole)
	return k, err
}

// InsertKey stores a key under the hash of its secret.
func (tx *Tx) InsertKey(hash []byte, k Key) {
	tx.bufferWrite(`INSERT INTO keys (hash, `+keyColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
		hash, k.ID, k.Purpose, k.Parent, k.Role, k.Tenant, k.Description, k.ExpiresAt, k.CreatedAt, k.Actor, k.IssuerRole)
}

// GetKey finds a key by the hash of its secret.
func (r Reader) GetKey(hash []byte, purpose Purpose) (Key, error) {
	return requireOneRow(r, "key", `SELECT `+keyColumns+` FROM keys WHERE hash = $1 AND purpose = $2`, sqldb.Args{hash, purpose}, scanKey)
}

// GetAPIKeyByID finds an API key or a portal token, which can both be the parent of a session, by its public id.
func (r Reader) GetAPIKeyByID(id string) (Key, error) {
	return requireOneRow(r, "key", `SELECT `+keyColumns+` FROM keys WHERE public_id = $1 AND purpose IN ($2, $3)`,
		sqldb.Args{id, PurposeAPI, PurposePortalToken}, scanKey)
}

// ConsumeKey deletes a key and returns it, so that only one caller can use it.
func (tx *Tx) ConsumeKey(hash []byte, purpose Purpose) (Key, error) {
	return requireOneRow(tx.Reader, "key", `DELETE FROM keys WHERE hash = $1 AND purpose = $2 RETURNING `+keyColumns,
		sqldb.Args{hash, purpose}, scanKey)
}

// ListKeys lists the API keys of tenant, or all if it is "", newest first.
func (r Reader) ListKeys(tenant, beforeID string, limit int) ([]Key, error) {
	var b queryBuilder
	if tenant != "" {
		b.forceIndexPrefix("tenant_name", tenant)
	}
	return r.listAPIKeys(&b, beforeID, limit)
}

// ListApplicableKeys is ListKeys with the keys that belong to no tenant.
func (r Reader) ListApplicableKeys(tenant, beforeID string, limit int) ([]Key, error) {
	var b queryBuilder
	if tenant != "" {
		b.addPredicate(`tenant_name IN ('', ?)`, tenant)
	}
	return r.listAPIKeys(&b, beforeID, limit)
}

// ListReaderKeys is ListKeys for the role reader.
func (r Reader) ListReaderKeys(tenant, beforeID string, limit int) ([]Key, error) {
	var b queryBuilder
	b.forceIndexPrefix("tenant_name", tenant)
	b.addPredicate(`role = ?`, tidings.RoleReader)
	return r.listAPIKeys(&b, beforeID, limit)
}

func (r Reader) listAPIKeys(b *queryBuilder, beforeID string, limit int) ([]Key, error) {
	b.addPredicate(`purpose = ?`, PurposeAPI)
	return collectRows(r, `SELECT `+keyColumns+` FROM keys`+b.buildNewestFirstPage("public_id", beforeID, limit), b.args, scanKey)
}

// DeleteKey revokes an API key and the links and sessions that it created. Unless tenant is "", the key must belong to it.
func (tx *Tx) DeleteKey(tenant, id string) error {
	_, err := requireOneRow(tx.Reader, "key", `DELETE FROM keys WHERE public_id = $1 AND purpose = $2 AND $3 IN ('', tenant_name)
		RETURNING `+keyColumns, sqldb.Args{id, PurposeAPI, tenant}, scanKey)
	if err != nil {
		return err
	}
	tx.bufferWrite(`DELETE FROM keys WHERE parent_id = $1`, id)
	return nil
}
