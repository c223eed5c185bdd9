package store

import (
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

func (sc *scenario) runAuditStatements() {
	requireCommit(sc.t, sc.store, func(tx *Tx) { tx.InsertAuditEntry(tidings.AuditEntry{Actor: SystemActor, Tenant: sc.tenant.Name}) })
	for _, scan := range []AuditScan{{}, {Target: "a"}, {Tenant: "a"}, {Action: "a"}, {Actor: "a"}} {
		scan.Last = domain.MaxSeq
		sc.requireSuccess(sc.reader.ScanAuditLog(scan))
	}
	sc.requireSuccess(sc.store.PruneAuditLog(sc.t.Context(), time.Now()))
}
