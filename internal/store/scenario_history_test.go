package store

import (
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

// runHistoryStatements covers the lists that are read in both directions, portal tokens and per-event data retention.
func (sc *scenario) runHistoryStatements() {
	for _, isAscending := range []bool{true, false} {
		nameRange, seqRange := NameRange{After: "a", IsDescending: !isAscending, Limit: 1}, SeqRange{Last: domain.MaxSeq, Ascending: isAscending}
		sc.requireSuccess(sc.reader.ListTenantsByProfile([]string{"svix"}, nameRange))
		sc.requireSuccess(sc.reader.ListDestinationsInRange(sc.tenant.Name, nameRange))
		sc.requireSuccess(sc.reader.ScanDestinationDeliveries(sc.destination.Key, seqRange, true, 1))
		sc.requireSuccess(sc.reader.ScanDestinationDeliveries(sc.destination.Key, seqRange, false, 1))
		sc.requireSuccess(sc.reader.SkipToAttemptSince(sc.destination.Key, seqRange, time.Now(), 1))
	}
	seq := sc.events[len(sc.events)-1].Seq
	event := testutil.RequireValue(sc.reader.LoadEventsWithoutData([]domain.Seq{seq}))(sc.t)[seq]
	sc.requireSuccess(sc.reader.LoadEventData([]Event{event}))
	sc.requireSuccess(sc.reader.GetFeatureFlags("token"))
	sc.runInEngineTransaction(func(tx *Tx) {
		tx.RedactAttemptResponse(Attempt{Key: sc.getDeliveryKey(0)}, "redacted")
		tx.SetFeatureFlags("token", []string{"flag"})
		tx.ExpirePortalAccess(sc.tenant.Name, nil, time.Now())
		tx.ExpirePortalAccess(sc.tenant.Name, []string{"label"}, time.Now())
		sc.requireSuccess(tx.DeletePortalToken("token"))

		batch := tx.NewEventBatch()
		sc.requireSuccess(batch.StartBatch())
		expiring := &domain.Event{Seq: batch.AllocateSeq(), Tenant: sc.tenant.Name, ID: domain.NewID(), Type: "a", Data: []byte(`{}`), DataRetentionHours: 1}
		batch.AddEvent(expiring, sc.tenant.Key, nil)
		batch.WriteRows()
		sc.requireSuccess(tx.ListEventsWithExpiredData(1))
		sc.requireSuccess(tx.ExpireEventData(Event{Event: expiring, TenantKey: sc.tenant.Key}))
	})
}
