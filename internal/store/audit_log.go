package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// SystemActor is the actor of the changes that the server makes by itself.
const SystemActor = "system"

// An AuditEntry is a stored entry of the audit log.
type AuditEntry struct {
	tidings.AuditEntry
	Seq domain.Seq
	// TenantKey tells a tenant from a deleted one with the same name. It is 0 if no such tenant existed after the change.
	TenantKey domain.TenantKey
}

const (
	auditColumns = `seq, actor, actor_name, role, address, action, tenant_name, target, fields, detail, tenant_id`
	// insertAuditEntry takes the result of buildAuditArgs, and can be followed by a WHERE clause.
	insertAuditEntry = `INSERT INTO audit_log (` + auditColumns + `) SELECT $1, $2, $3, $4, $5, $6, CAST($7 AS TEXT), $8, $9, $10,
		COALESCE((SELECT t.id FROM tenants t WHERE t.name = $7 AND NOT t.is_deleted), 0)`
)

func buildAuditArgs(seq domain.Seq, e tidings.AuditEntry) sqldb.Args {
	return sqldb.Args{int64(seq), e.Actor, e.ActorName, string(e.Role), e.Address, e.Action, e.Tenant, e.Target, strings.Join(e.Fields, " "), e.Detail}
}

func scanAuditEntry(row sqldb.Row) (e AuditEntry, err error) {
	var fields string
	err = row.Scan(&e.Seq, &e.Actor, &e.ActorName, &e.Role, &e.Address, &e.Action, &e.Tenant, &e.Target, &fields, &e.Detail, &e.TenantKey)
	e.ID, e.At = fmt.Sprintf("%016x", int64(e.Seq)), e.Seq.GetTime()
	if fields != "" {
		e.Fields = strings.Fields(fields)
	}
	return e, err
}

// InsertAuditEntry appends entry to the audit log, with a new id and the current time.
func (tx *Tx) InsertAuditEntry(entry tidings.AuditEntry) {
	tx.bufferWrite(insertAuditEntry, buildAuditArgs(tx.store.allocateSeq(tx.store.GetTime(), 0), entry)...)
}

// auditDisabling must precede the update that disables d. Like that update, it does nothing if the revision has changed.
func (tx *Tx) auditDisabling(d *domain.Destination, reason tidings.DisabledReason) {
	entry := tidings.AuditEntry{Actor: SystemActor, Action: "destination.disable", Tenant: d.Tenant, Target: d.ID,
		Fields: []string{"state"}, Detail: "reason=" + string(reason)}
	tx.bufferWrite(insertAuditEntry+` WHERE EXISTS (SELECT 1 FROM destinations x WHERE x.id = $11 AND x.revision = $12)`,
		append(buildAuditArgs(tx.store.allocateSeq(tx.store.GetTime(), 0), entry), d.Key, d.Revision)...)
}

// An AuditScan selects the entries in a range that have each of its non-empty values.
type AuditScan struct {
	SeqRange
	Target, Tenant, Actor, Action string
}

// ScanAuditLog reads at most maxScanEntries entries of one index, newest first, and returns the range that remains.
// It applies only the most selective value of scan, so the caller must apply the others.
func (r Reader) ScanAuditLog(scan AuditScan) (entries []AuditEntry, remaining SeqRange, err error) {
	var b queryBuilder
	switch {
	case scan.Target != "":
		b.forceIndexPrefix("target", scan.Target)
	case scan.Tenant != "":
		b.forceIndexPrefix("tenant_name", scan.Tenant)
	case scan.Action != "":
		b.forceIndexPrefix("action", scan.Action)
	case scan.Actor != "":
		b.forceIndexPrefix("actor", scan.Actor)
	}
	b.addPredicate(`seq BETWEEN ? AND ?`, scan.First, scan.Last)
	query := `SELECT ` + auditColumns + ` FROM audit_log` + b.buildOrderedClauses(descending, "seq") + ` LIMIT ` + b.addArg(maxScanEntries)
	entries, err = collectRows(r.withIndexPlan(), query, b.args, scanAuditEntry)
	if len(entries) < maxScanEntries {
		return entries, emptyRange, err
	}
	return entries, scan.SkipThrough(entries[len(entries)-1].Seq), err
}

// PruneAuditLog deletes one batch of the entries before cutoff, and reports whether more remain.
func (s *Store) PruneAuditLog(ctx context.Context, cutoff time.Time) (hasMore bool, err error) {
	err = s.RunTransaction(ctx, func(tx *Tx) (err error) {
		hasMore, err = tx.deleteBatch(deleteFilter{"audit_log", "seq", `seq < $1`, domain.GetFirstSeqAt(cutoff)}, s.getSkipLockedClause())
		return err
	})
	return hasMore, err
}
