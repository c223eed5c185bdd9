package store

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

func (sc *scenario) runEventManagementStatements() {
	event := testutil.RequireValue(sc.reader.GetEventBySeq(sc.events[len(sc.events)-1].Seq))(sc.t)
	event.OpenEventSeq = event.Seq
	sc.requireSuccess(sc.reader.IsConditionOpen(event))
	sc.requireSuccess(sc.reader.LoadAttempts([]Delivery{{Key: sc.getDeliveryKey(0)}}))
	sc.requireSuccess(sc.reader.CountDeliveriesByState(sc.destination.Key, SeqRange{Last: domain.MaxSeq}, 1))
	requireCommit(sc.t, sc.store, func(tx *Tx) {
		sc.requireSuccess(tx.EraseEventData(event))
		sc.requireSuccess(tx.SaveEventType(tidings.EventType{Name: "order.created"}))
		sc.requireSuccess(tx.GetEventType("order.created"))
		sc.requireSuccess(tx.LoadEventTypeChanges(0))
		tx.queueDeliveryEvent(&domain.Result{Reason: tidings.RetriesExhausted, Event: event.Event, Destination: sc.destination})
		sc.requireSuccess(tx.ListOperatorEvents(1))
		tx.DeleteOperatorEvents([]OperatorEvent{{Seq: 1}})
	})
}
