package store

import (
	"github.com/tidings/tidings/internal/domain"
)

// runConsoleStatements covers replay outcomes, dead letters and the counts that pages show.
func (sc *scenario) runConsoleStatements() {
	r, replayID, allSeqs := sc.reader, domain.NewID(), SeqRange{First: 1, Last: domain.MaxSeq - 1}
	requireCommit(sc.t, sc.store, func(tx *Tx) {
		sc.requireSuccess(tx.SaveReplay(Replay{ID: replayID}))
		tx.SetSuppressionNote("id", "note")
		tx.TrackReplayDeliveries(replayID, []domain.DeliveryKey{sc.getDeliveryKey(0)})
	})
	sc.requireSuccess(r.ListPendingReplayIDs())
	sc.requireSuccess(sc.store.CountReplayOutcomes(sc.t.Context(), replayID, domain.DeliveryKey{}))
	sc.requireSuccess(r.CountUndelivered([]UnhealthyDestination{{Key: sc.destination.Key}}))
	sc.requireSuccess(r.ListReaderKeys(sc.tenant.Name, "", 10))
	sc.requireSuccess(r.ListApplicableKeys(sc.tenant.Name, "", 10))
	sc.requireSuccess(r.ListApplicableSuppressions(sc.tenant.Key, "", 10))
	sc.requireSuccess(r.ListRecentReplays(sc.tenant.Key, 10))
	sc.requireSuccess(r.HasScheduledRetries(sc.destination.Key))
	for _, scope := range []Scope{{}, {Tenant: sc.tenant.Key}, {sc.tenant.Key, sc.destination.Key}} {
		scan := DeliveryScan{SeqRange: allSeqs, Tenant: scope.Tenant, Destination: scope.Destination, OnlyDeadLetters: true, Limit: 10}
		sc.requireSuccess(r.ScanDeliveries(scan))
		sc.requireSuccess(r.CountListedDeadLetters(scan, 10))
		sc.requireSuccess(r.CountOpenConditions(ConditionScan{Tenant: scope.Tenant, Kind: "kind"}, 10))
		sc.requireSuccess(r.withIndexPlan().listCandidateKeys(scan))
		sc.requireSuccess(r.ScanEvents(EventScan{SeqRange: allSeqs, Tenant: scope.Tenant, OnlyPending: true, Limit: 10}))
	}
}
