package store

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

func (sc *scenario) runInvalidMessageStatements() {
	requireCommit(sc.t, sc.store, func(tx *Tx) {
		sc.requireSuccess(tx.InsertInvalidMessage("identity", tidings.InvalidMessage{Source: "orders", Tenant: sc.tenant.Name}, sc.subjects))
	})
	filter := InvalidMessageFilter{Source: "orders", Tenant: sc.tenant.Name, BeforeSeq: domain.MaxSeq}
	filter.ID = testutil.RequireValue(sc.reader.ListInvalidMessages(filter, 1))(sc.t)[0].ID
	sc.requireSuccess(sc.reader.GetInvalidMessage(filter.ID))
	sc.requireSuccess(sc.reader.ListSourcesWithInvalidMessages())
	requireCommit(sc.t, sc.store, func(tx *Tx) { sc.requireSuccess(tx.DeleteInvalidMessages(filter)) })
}
