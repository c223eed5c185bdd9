package store

import (
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// An UnhealthyDestination is failing, is disabled or has dead letters, and so needs an account alert.
type UnhealthyDestination struct {
	Key                 domain.DestinationKey
	Tenant, Destination string
	DisabledReason      tidings.DisabledReason
}

const (
	selectUnhealthy = `SELECT x.id, t.name, x.public_id, x.disabled_reason FROM `
	unhealthyJoins  = ` CROSS JOIN tenants t WHERE NOT x.is_deleted AND t.id = x.tenant_id AND NOT t.is_deleted AND `

	// withDeadLetterDestinations is a skip scan: it takes one index lookup for each destination that has dead letters.
	withDeadLetterDestinations = `WITH RECURSIVE affected (destination_id) AS (
		SELECT min(destination_id) FROM deliveries WHERE is_dead_letter
		UNION ALL
		SELECT (SELECT min(d.destination_id) FROM deliveries d WHERE d.is_dead_letter AND d.destination_id > affected.destination_id)
		FROM affected WHERE affected.destination_id IS NOT NULL) `
)

func (r Reader) listUnhealthy(sql string, arguments ...any) ([]UnhealthyDestination, error) {
	return collectRows(r.withIndexPlan(), sql, arguments, func(row sqldb.Row) (d UnhealthyDestination, err error) {
		err = row.Scan(&d.Key, &d.Tenant, &d.Destination, &d.DisabledReason)
		return d, err
	})
}

// ListDestinationsWithDeadLetters returns the destinations that have failed deliveries which were not dismissed.
func (r Reader) ListDestinationsWithDeadLetters() ([]UnhealthyDestination, error) {
	return r.listUnhealthy(withDeadLetterDestinations + selectUnhealthy + `affected CROSS JOIN destinations x` + unhealthyJoins +
		`x.id = affected.destination_id`)
}

// ListFailingDestinations returns the destinations with at least minFailureCount consecutive failures, the first no later than failingSince.
func (r Reader) ListFailingDestinations(failingSince time.Time, minFailureCount int) ([]UnhealthyDestination, error) {
	return r.listUnhealthy(selectUnhealthy+`destination_state s CROSS JOIN destinations x`+unhealthyJoins+
		`s.failure_count > 0 AND s.failing_since <= $1 AND s.failure_count >= $2 AND x.id = s.destination_id`, failingSince, minFailureCount)
}

// ListDisabledDestinations returns the destinations that are disabled.
func (r Reader) ListDisabledDestinations() ([]UnhealthyDestination, error) {
	return r.listUnhealthy(selectUnhealthy + `destinations x` + unhealthyJoins + `x.state = 'disabled'`)
}
