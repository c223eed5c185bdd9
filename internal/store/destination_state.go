package store

import (
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

func (tx *Tx) insertDestinationState(key domain.DestinationKey) {
	tx.bufferWrite(`INSERT INTO destination_state (destination_id, owner_node_id, not_before, failing_since, failure_count)
		VALUES ($1, 0, $2, $2, 0)`, key, time.Time{})
}

// A DestinationState is what is needed to validate a cached destination, and its health.
type DestinationState struct {
	Key           domain.DestinationKey
	Revision      int64
	Tenant        string
	TenantVersion TenantVersion
	Health        domain.Health
}

var selectDestinationStates = sqldb.BuildBulkSelect(`SELECT x.id, x.revision, t.name, t.id, t.version, t.profile, s.not_before, s.failing_since, s.failure_count
	FROM destinations x CROSS JOIN tenants t CROSS JOIN destination_state s
	WHERE x.id = $1 AND t.id = x.tenant_id AND NOT t.is_deleted AND s.destination_id = x.id`)

// LoadDestinationStates includes deleted destinations, but omits those of deleted tenants.
func (r Reader) LoadDestinationStates(keys []domain.DestinationKey) (states []DestinationState, err error) {
	err = r.queryBulk(selectDestinationStates, buildSingleArgRows(keys), appendEachRow(&states, func(row sqldb.Row) (s DestinationState, err error) {
		err = row.Scan(&s.Key, &s.Revision, &s.Tenant, &s.TenantVersion.Key, &s.TenantVersion.Version, &s.TenantVersion.Profile,
			&s.Health.NotBefore, &s.Health.FailingSince, &s.Health.FailureCount)
		return s, err
	}))
	return states, err
}

// saveHealth does nothing if the destination's revision has changed, because health may then describe another URL.
func (tx *Tx) saveHealth(d *domain.Destination, health domain.Health) {
	tx.bufferWrite(`UPDATE destination_state SET not_before = $3, failing_since = $4, failure_count = $5 WHERE destination_id = $1
		AND EXISTS (SELECT 1 FROM destinations x WHERE x.id = $1 AND x.revision = $2)`,
		d.Key, d.Revision, health.NotBefore, health.FailingSince, health.FailureCount)
}

// ResetHealth clears the failure count and the pause of a saved destination.
func (tx *Tx) ResetHealth(d *domain.Destination) { tx.saveHealth(d, domain.Health{}) }
