package store

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

func (sc *scenario) runSearchStatements() {
	r, allSeqs, seqs := sc.reader, SeqRange{First: 1, Last: domain.MaxSeq - 1}, []domain.Seq{sc.events[0].Seq, sc.events[1].Seq}
	matchNothing := func([]byte) bool { return false }
	sc.requireSuccess(r.LoadEvents(seqs))
	for _, tenant := range []domain.TenantKey{domain.AllTenants, sc.tenant.Key} {
		for _, eventType := range []string{"", "a"} {
			sc.requireSuccess(r.ScanPayloads(EventScan{SeqRange: allSeqs, Tenant: tenant, Type: eventType}.ToPayloadScan(), matchNothing))
		}
		for _, scan := range []DeliveryScan{{Destination: sc.destination.Key}, {State: tidings.Pending}, {Reason: tidings.Gone}, {EventID: sc.events[0].ID}} {
			scan.SeqRange, scan.Tenant, scan.Limit = allSeqs, tenant, 10
			sc.requireSuccess(r.ScanPayloads(scan.ToPayloadScan(), matchNothing))
			sc.requireSuccess(r.LoadEventDeliveries(seqs, scan))
		}
		sc.requireSuccess(r.ScanConditionEvents(tenant, allSeqs, "id", 10))
		sc.requireSuccess(r.ScanAttempts(tenant, allSeqs, func(AttemptKey) {}))
	}
}
