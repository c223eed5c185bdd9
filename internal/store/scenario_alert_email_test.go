package store

import (
	"time"

	"github.com/tidings/tidings/internal/testutil"
)

func (sc *scenario) runAlertEmailStatements() {
	name, email := sc.tenant.Name, QueuedEmail{ID: "email", Tenant: sc.tenant.Name, CreatedAt: time.Now()}
	requireCommit(sc.t, sc.store, func(tx *Tx) {
		for _, swap := range [][2]string{{"", "a"}, {"a", "b"}, {"b", "c"}} {
			testutil.AssertEqual(sc.t, "first swap", testutil.RequireValue(tx.SwapAlertEmailState(name, swap[0], swap[1]))(sc.t), true)
			testutil.AssertEqual(sc.t, "stale swap", testutil.RequireValue(tx.SwapAlertEmailState(name, swap[0], swap[1]))(sc.t), false)
		}
		sc.requireSuccess(tx.SwapAlertEmailState(name, "c", ""))
		tx.EnqueueEmail(email)
		testutil.AssertEqual(sc.t, "first claim", testutil.RequireValue(tx.ClaimEmail(email, time.Now()))(sc.t), true)
		testutil.AssertEqual(sc.t, "stale claim", testutil.RequireValue(tx.ClaimEmail(email, time.Now()))(sc.t), false)
		tx.DeleteEmail(email.ID)
	})
	sc.requireSuccess(sc.reader.LoadAlertEmails([]string{name}))
	sc.requireSuccess(sc.reader.LoadAlertEmailStates())
	sc.requireSuccess(sc.reader.FindDueEmail())
	sc.requireSuccess(sc.reader.CountQueuedEmails())
}
