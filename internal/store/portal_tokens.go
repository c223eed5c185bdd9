package store

import (
	"strings"
	"time"

	"github.com/tidings/tidings/internal/store/sqldb"
)

// SetFeatureFlags sets the feature flags, which contain no spaces, of the key with the public id keyID.
func (tx *Tx) SetFeatureFlags(keyID string, flags []string) {
	tx.bufferWrite(`UPDATE keys SET feature_flags = $2 WHERE public_id = $1`, keyID, strings.Join(flags, " "))
}

// GetFeatureFlags returns the feature flags of a key. A key that does not exist has none.
func (r Reader) GetFeatureFlags(keyID string) ([]string, error) {
	var flags string
	_, err := r.queryRow(`SELECT feature_flags FROM keys WHERE public_id = $1`, sqldb.Args{keyID}, &flags)
	return strings.Fields(flags), err
}

// ExpirePortalAccess makes a tenant's portal tokens, links and sessions expire no later than expiresAt.
// If labels is not empty, it affects only the tokens that have one of them as their description.
func (tx *Tx) ExpirePortalAccess(tenant string, labels []string, expiresAt time.Time) {
	const updateExpiry = `UPDATE keys SET expires_at = $2 WHERE tenant_name = $1 AND expires_at > $2`
	if len(labels) == 0 {
		tx.bufferWrite(updateExpiry+` AND purpose <> $3`, tenant, expiresAt, PurposeAPI)
		return
	}
	tx.bufferRepeatedWrite(updateExpiry+` AND purpose = $3 AND description = $4`,
		buildArgRows(labels, func(label string) sqldb.Args { return sqldb.Args{tenant, expiresAt, PurposePortalToken, label} }))
}

// DeletePortalToken deletes the portal token with the public id tokenID, and reports whether there was one.
func (tx *Tx) DeletePortalToken(tokenID string) (isDeleted bool, err error) {
	return tx.queryRow(`DELETE FROM keys WHERE public_id = $1 AND purpose = $2 RETURNING 1`, sqldb.Args{tokenID, PurposePortalToken}, new(int))
}
