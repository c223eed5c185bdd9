package store

import (
	"context"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// A TenantVersion identifies one state of a tenant's profile and destinations.
// Versions are random, so that one from a transaction that was rolled back never recurs.
type TenantVersion struct {
	Key     domain.TenantKey
	Version domain.Version
	Profile string
	Alias   string
}

var selectTenantVersions = sqldb.BuildBulkSelect(`SELECT name, id, version, profile, alias, pruned_through_seq FROM tenants WHERE name = $1 AND NOT is_deleted`)

// LoadTenantVersions returns the versions of those tenants that exist, by name.
// Every Seq that is allocated afterwards is greater than that of their pruned events.
func (tx *Tx) LoadTenantVersions(names []string) (map[string]TenantVersion, error) {
	versions := make(map[string]TenantVersion, len(names))
	return versions, tx.queryBulk(selectTenantVersions, buildSingleArgRows(names), tx.newVersionScanner(versions))
}

var selectDestinationsByTenantName = sqldb.BuildBulkSelect(selectDestinations + ` AND t.name = $1`)

// LoadRoutingRows returns the versions of those tenants that exist, and their destinations, in one round trip.
// It takes no lock, so the destinations can be newer than the versions.
func (s *Store) LoadRoutingRows(ctx context.Context, names []string) (versions map[string]TenantVersion, destinations []DestinationWithHealth, err error) {
	versions = make(map[string]TenantVersion, len(names))
	err = s.RunEngineTransaction(ctx, func(tx *Tx) error {
		argRows := buildSingleArgRows(names)
		tx.bufferStatement(sqldb.Statement{Query: selectTenantVersions, ArgRows: argRows, ScanRow: tx.newVersionScanner(versions)})
		tx.bufferStatement(sqldb.Statement{Query: selectDestinationsByTenantName, ArgRows: argRows, ScanRow: appendEachRow(&destinations, s.scanDestination)})
		return nil
	})
	return versions, destinations, err
}

func (tx *Tx) newVersionScanner(versions map[string]TenantVersion) func(sqldb.Row) error {
	return func(row sqldb.Row) error {
		var name string
		var version TenantVersion
		var prunedThrough domain.Seq
		// The conversions avoid reflection in the drivers.
		if err := row.Scan(&name, (*int64)(&version.Key), (*int64)(&version.Version), &version.Profile, &version.Alias, (*int64)(&prunedThrough)); err != nil {
			return err
		}
		versions[name] = version
		// A feed cursor can point at a pruned event, and the next event must follow it even if the clock was set back.
		if int64(prunedThrough) > tx.store.lastSeq.Load() {
			tx.store.allocateSeq(prunedThrough.GetTime(), prunedThrough)
		}
		return nil
	}
}

// GetDefaultProfile returns the profile of a tenant that is created on first use.
func (s *Store) GetDefaultProfile() string { return s.config.DefaultProfile }

// GetRoutingEpoch returns a counter that increases before this node commits a change to any tenant's version.
func (s *Store) GetRoutingEpoch() int64 { return s.routingEpoch.Load() }

func (tx *Tx) invalidateRoutingTable(tenant domain.TenantKey) {
	tx.store.routingEpoch.Add(1)
	tx.bufferWrite(`UPDATE tenants SET version = $2 WHERE id = $1`, tenant, domain.NewKey[domain.Version]())
}
