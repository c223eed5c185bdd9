package store

import (
	"encoding/json/v2"
	"fmt"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// A DestinationWithHealth is a destination and what attempts have shown about its receiver.
type DestinationWithHealth struct {
	Destination *domain.Destination
	Health      domain.Health
}

const (
	destinationColumns = `SELECT x.id, t.name, t.id, x.public_id, x.alias, x.kind, x.profile, x.state, x.disabled_reason, x.revision,
		x.created_at, x.updated_at, x.options, x.credentials, s.not_before, s.failing_since, s.failure_count`
	destinationJoins   = ` WHERE NOT t.is_deleted AND x.tenant_id = t.id AND x.is_deleted = FALSE AND s.destination_id = x.id`
	selectDestinations = destinationColumns + ` FROM tenants t CROSS JOIN destinations x CROSS JOIN destination_state s` + destinationJoins
)

// scanDestination marks a malformed or tampered row as corrupt, so that it does not fail the whole query.
func (s *Store) scanDestination(row sqldb.Row) (DestinationWithHealth, error) {
	d, health := &domain.Destination{}, domain.Health{}
	var options, ciphertext []byte
	err := row.Scan(&d.Key, &d.Tenant, &d.TenantKey, &d.ID, &d.Alias, &d.Kind, &d.Profile, &d.State, &d.DisabledReason, &d.Revision,
		&d.CreatedAt, &d.UpdatedAt, &options, &ciphertext, &health.NotBefore, &health.FailingSince, &health.FailureCount)
	if err != nil {
		return DestinationWithHealth{}, err
	}
	if d.State != tidings.Active && d.State != tidings.Paused && d.State != tidings.Disabled {
		d.State, d.IsCorrupt = tidings.Active, true
	}
	if s.decodeSettings(d, options, ciphertext) != nil {
		// An empty subscription matches every event, so each event that it misses gets a failed delivery.
		d.Options, d.Credentials, d.IsCorrupt = domain.Options{}, domain.Credentials{}, true
	}
	return DestinationWithHealth{d, health}, nil
}

func (s *Store) decodeSettings(d *domain.Destination, options, ciphertext []byte) error {
	credentials, err := s.keyring.DecryptValue(ciphertext, buildDestinationAAD(d, options))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(credentials, &d.Credentials); err != nil {
		return err
	}
	return json.Unmarshal(options, &d.Options)
}

func (s *Store) encodeSettings(d *domain.Destination) (options, ciphertext []byte, err error) {
	credentials, err := json.Marshal(d.Credentials)
	if err != nil {
		return nil, nil, err
	}
	if options, err = json.Marshal(d.Options); err != nil {
		return nil, nil, err
	}
	return options, s.keyring.EncryptValue(credentials, buildDestinationAAD(d, options)), nil
}

// buildDestinationAAD binds the credentials to every column that decides what is sent with them. Stored data depends on these bytes.
func buildDestinationAAD(d *domain.Destination, options []byte) []byte {
	return fmt.Appendf(nil, "destination %d %d %q %q %q %s", d.Key, d.TenantKey, d.ID, d.Kind, d.Profile, options)
}

// GetDestination returns one of a tenant's destinations. The caller may modify it.
func (r Reader) GetDestination(tenant, id string) (DestinationWithHealth, error) {
	return requireOneRow(r, "destination", selectDestinations+` AND t.name = $1 AND x.public_id = $2`, sqldb.Args{tenant, id}, r.store.scanDestination)
}

// GetDestinationByKey is GetDestination by internal key.
func (r Reader) GetDestinationByKey(key domain.DestinationKey) (DestinationWithHealth, error) {
	return requireOneRow(r, "destination", destinationColumns+` FROM destinations x CROSS JOIN tenants t CROSS JOIN destination_state s`+
		destinationJoins+` AND x.id = $1`, sqldb.Args{key}, r.store.scanDestination)
}

// ListDestinations lists the destinations of tenant, or all if it is "", by tenant and id.
func (r Reader) ListDestinations(tenant, afterTenant, afterID string, limit int) ([]DestinationWithHealth, error) {
	const orderAndLimit = ` ORDER BY t.name, x.public_id LIMIT $3`
	if tenant != "" {
		return collectRows(r, selectDestinations+` AND t.name = $1 AND x.public_id > $2`+orderAndLimit,
			sqldb.Args{tenant, afterID, limit}, r.store.scanDestination)
	}
	return collectRows(r.withIndexPlan(), selectDestinations+` AND t.name >= $1 AND (t.name > $1 OR x.public_id > $2)`+orderAndLimit,
		sqldb.Args{afterTenant, afterID, limit}, r.store.scanDestination)
}

var selectTenantDestinations = sqldb.BuildBulkSelect(selectDestinations + ` AND t.id = $1`)

// LoadTenantDestinations returns every destination of tenants.
func (r Reader) LoadTenantDestinations(tenants []domain.TenantKey) (destinations []DestinationWithHealth, err error) {
	err = r.withIndexPlan().queryBulk(selectTenantDestinations, buildSingleArgRows(tenants), appendEachRow(&destinations, r.store.scanDestination))
	return destinations, err
}

// GetDestinationKey returns the key of the destination that has id, or else of the deleted one that last had it.
func (r Reader) GetDestinationKey(tenant domain.TenantKey, id string) (domain.DestinationKey, error) {
	return requireOneRow(r, "destination", `SELECT id FROM destinations WHERE tenant_id = $1 AND is_deleted IN (FALSE, TRUE) AND public_id = $2
		ORDER BY is_deleted, updated_at DESC LIMIT 1`, sqldb.Args{tenant, id}, scanValue[domain.DestinationKey])
}

// listDestinationKeys includes deleted destinations.
func (r Reader) listDestinationKeys(tenant domain.TenantKey) ([]domain.DestinationKey, error) {
	return collectRows(r, `SELECT id FROM destinations WHERE tenant_id = $1`, sqldb.Args{tenant}, scanValue[domain.DestinationKey])
}

// CountDestinations counts a tenant's destinations.
func (r Reader) CountDestinations(tenant domain.TenantKey) (count int, err error) {
	_, err = r.queryRow(`SELECT count(*) FROM destinations WHERE tenant_id = $1 AND is_deleted = FALSE`, sqldb.Args{tenant}, &count)
	return count, err
}

// SaveDestination creates or updates a destination of a locked tenant. A deleted destination keeps its id, but not its settings.
func (tx *Tx) SaveDestination(d *domain.Destination) (err error) {
	d.UpdatedAt = tx.store.GetTime()
	d.Revision++
	eventType := tidings.TypeDestinationUpdated
	if d.IsDeleted {
		eventType = tidings.TypeDestinationDeleted
	}
	if d.Key == 0 {
		eventType = tidings.TypeDestinationCreated
		d.Key, d.CreatedAt = domain.NewKey[domain.DestinationKey](), d.UpdatedAt
		tx.insertDestinationState(d.Key)
	} else {
		tx.markDestinationChanged(d.Key)
	}
	tx.queueDestinationEvent(eventType, d)
	var options, ciphertext []byte
	if d.IsDeleted {
		d.Alias = ""
		tx.bufferWrite(`DELETE FROM idempotency_records WHERE destination_id = $1`, d.Key)
	} else if options, ciphertext, err = tx.store.encodeSettings(d); err != nil {
		return err
	}
	tx.bufferWrite(`INSERT INTO destinations (id, tenant_id, public_id, is_deleted, kind, profile, state, disabled_reason, revision,
		created_at, updated_at, options, credentials, alias) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
		ON CONFLICT (id) DO UPDATE SET is_deleted = excluded.is_deleted, profile = excluded.profile, state = excluded.state,
		disabled_reason = excluded.disabled_reason, revision = excluded.revision, updated_at = excluded.updated_at,
		options = excluded.options, credentials = excluded.credentials, alias = excluded.alias`,
		d.Key, d.TenantKey, d.ID, d.IsDeleted, d.Kind, d.Profile, d.State, d.DisabledReason, d.Revision, d.CreatedAt, d.UpdatedAt, options, ciphertext, d.Alias)
	tx.invalidateRoutingTable(d.TenantKey)
	return nil
}

// DisableDestination disables a destination of a locked tenant, unless its revision differs from that of d.
func (tx *Tx) DisableDestination(d *domain.Destination, reason tidings.DisabledReason) {
	tx.auditDisabling(d, reason)
	tx.queueDisabledEvent(d)
	tx.bufferWrite(`UPDATE destinations SET state = 'disabled', disabled_reason = $3, revision = revision + 1, updated_at = $4
		WHERE id = $1 AND revision = $2`, d.Key, d.Revision, reason, tx.store.GetTime())
	tx.invalidateRoutingTable(d.TenantKey)
	tx.markDestinationChanged(d.Key)
}
