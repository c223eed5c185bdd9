package store

import (
	"hash/fnv"
	"slices"

	"github.com/tidings/tidings/internal/store/sqldb"
)

// PostgreSQL advisory lock ids. To avoid deadlocks, a transaction takes them in ascending order.
// Tenants are hashed to a fixed number of locks, so that one transaction can hold them all.
const (
	firstTenantLock  = 0x7469_6469_6e67_0000
	tenantLockCount  = 256
	schemaLock       = firstTenantLock + tenantLockCount
	rollupLock       = schemaLock + 1
	installationLock = rollupLock + 1
)

var acquireLockQuery = sqldb.BuildBulkSelect(`SELECT pg_advisory_xact_lock($1)`)

// LockTenants excludes other writers from tenants, which need not exist, until the transaction ends.
func (tx *Tx) LockTenants(tenants ...string) {
	if !tx.store.isPostgres() {
		return
	}
	locks := make([]int64, len(tenants))
	for i, tenant := range tenants {
		hash := fnv.New32a()
		hash.Write([]byte(tenant))
		locks[i] = firstTenantLock + int64(hash.Sum32()%tenantLockCount)
	}
	slices.Sort(locks)
	tx.acquireLocks(slices.Compact(locks)...)
}

// LockAllTenants excludes other writers from every tenant. It blocks all publishing.
func (tx *Tx) LockAllTenants() {
	locks := make([]int64, tenantLockCount)
	for i := range locks {
		locks[i] = firstTenantLock + int64(i)
	}
	tx.acquireLocks(locks...)
}

// LockScope locks one tenant, or all tenants if tenant is "".
func (tx *Tx) LockScope(tenant string) {
	if tenant == "" {
		tx.LockAllTenants()
	} else {
		tx.LockTenants(tenant)
	}
}

// LockInstallation excludes other writers from rows that belong to no tenant. It must follow any tenant lock.
func (tx *Tx) LockInstallation() { tx.acquireLocks(installationLock) }

// LockInstallationShared excludes only holders of LockInstallation, so that writers of different tenants do not wait for each other.
func (tx *Tx) LockInstallationShared() {
	if tx.store.isPostgres() {
		tx.bufferWrite(`SELECT pg_advisory_xact_lock_shared($1)`, installationLock)
	}
}

// acquireLocks does nothing on SQLite, which has one writer.
func (tx *Tx) acquireLocks(locks ...int64) {
	if tx.store.isPostgres() {
		tx.bufferBulkWrite(acquireLockQuery, buildSingleArgRows(locks))
	}
}

// getSkipLockedClause makes a subquery lock its rows, and omit those that another transaction has locked.
func (s *Store) getSkipLockedClause() string {
	if s.isPostgres() {
		return ` FOR UPDATE SKIP LOCKED`
	}
	return ""
}
