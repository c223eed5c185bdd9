package store

import (
	"bytes"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/condition"
	"github.com/tidings/tidings/internal/testutil"
)

// A scenario calls every store method, so that each statement is executed. The acceptance tests check their results.
type scenario struct {
	t           *testing.T
	store       *Store
	reader      Reader
	tenant      Tenant
	destination *domain.Destination
	subjects    [][]byte
	events      []*domain.Event
}

func newScenario(t *testing.T, s *Store, tenantName string) *scenario {
	sc := &scenario{t: t, store: s, reader: s.NewReader(t.Context()), subjects: [][]byte{s.HashSubject("subject")}}
	requireCommit(t, s, func(tx *Tx) {
		tx.LockScope(tenantName)
		sc.tenant = testutil.RequireValue(tx.EnsureTenant(tenantName))(t)
		sc.destination = &domain.Destination{Tenant: tenantName, TenantKey: sc.tenant.Key, ID: "hook", State: tidings.Active}
		testutil.RequireNoError(t, tx.SaveDestination(sc.destination))
	})
	return sc
}

// requireSuccess takes the results of a call, of which the last is an error.
func (sc *scenario) requireSuccess(results ...any) {
	sc.t.Helper()
	if err := results[len(results)-1]; err != nil {
		sc.t.Fatal(err)
	}
}

func (sc *scenario) runInEngineTransaction(body func(*Tx)) {
	sc.t.Helper()
	sc.requireSuccess(sc.store.RunEngineTransaction(sc.t.Context(), func(tx *Tx) error {
		body(tx)
		return nil
	}))
}

func (sc *scenario) runAllStatements() {
	sc.publishEvents(2 * maxScanEntries)
	sc.runIngestStatements()
	sc.runDispatchStatements()
	sc.runListStatements()
	sc.runScanStatements()
	sc.runSearchStatements()
	sc.requireSuccess(sc.reader.LoadLastEventSeqs([]string{sc.tenant.Name}))
	sc.runManagementStatements()
	sc.runHistoryStatements()
	sc.runEventManagementStatements()
	sc.runConsoleStatements()
	sc.runAuditStatements()
	sc.runInvalidMessageStatements()
	sc.runAlertEmailStatements()
	if sc.store.IsMultiNode() {
		sc.runClusterStatements()
	}
	sc.runMaintenanceStatements()
}

func (sc *scenario) getDeliveryKey(index int) domain.DeliveryKey {
	return domain.DeliveryKey{Event: sc.events[index].Seq, Destination: sc.destination.Key}
}

// publishEvents gives the first three events subjects, novelty, an ordering key and a condition.
func (sc *scenario) publishEvents(count int) {
	sc.runInEngineTransaction(func(tx *Tx) {
		batch := tx.NewEventBatch()
		sc.requireSuccess(batch.StartBatch())
		for i := range count {
			e := &domain.Event{Seq: batch.AllocateSeq(), Tenant: sc.tenant.Name, ID: domain.NewID(), Type: "a", Data: []byte(`{}`)}
			var subjects [][]byte
			if i < 3 {
				subjects, e.HasSubjects, e.OrderingHash, e.OpenEventSeq, e.TransitionType = sc.subjects, true, domain.TotalOrdering, e.Seq, condition.Closed
				e.Novelty = []profile.NoveltyDimension{{Name: "name", Value: "value"}}
			}
			if i == 3 {
				e.Data = append(append([]byte(`{"a":"`), bytes.Repeat([]byte("x"), maxInlinePayloadSize)...), `"}`...)
			}
			if i == 2 {
				subjects = [][]byte{sc.store.HashSubject("pruned subject")}
			}
			batch.AddEvent(e, sc.tenant.Key, subjects)
			batch.AddDelivery(e, sc.destination, e.OrderingHash)
			sc.events = append(sc.events, e)
		}
		batch.WriteRows()
	})
}

func (sc *scenario) runIngestStatements() {
	tenant := sc.tenant.Key
	key := sc.store.NewIdempotencyKey(sc.tenant.Name, &domain.IdempotentRequest{Key: "key"})
	sc.runInEngineTransaction(func(tx *Tx) {
		tx.AcquireFence()
		sc.requireSuccess(tx.LoadTenantVersions([]string{sc.tenant.Name}))
		sc.requireSuccess(tx.LoadTenantDestinations([]domain.TenantKey{tenant}))
		sc.requireSuccess(tx.VisitExistingEvents([]EventID{{tenant, sc.events[0].ID}}, func(EventID, ExistingEvent) {}))
		sc.requireSuccess(tx.LoadEventSubjects([]EventID{{tenant, sc.events[0].ID}}))
		sc.requireSuccess(tx.LoadSuppressions(SuppressionSet{}, sc.subjects))
		sc.requireSuccess(tx.LoadConditions([]ConditionID{{tenant, "kind", "key"}}))
		sc.requireSuccess(tx.LoadConditionRecipients([]domain.Seq{sc.events[0].Seq}))
		tx.SaveConditions([]*Condition{{Seq: sc.store.allocateSeq(time.Now(), 0), TenantKey: tenant, Kind: "kind", Key: "key", Subjects: sc.subjects}}, time.Now())
		sc.requireSuccess(tx.SaveIdempotentResponse(key, "response", 0))
		sc.requireSuccess(tx.LoadIdempotentResponse(key, new(string)))

		var results []*domain.Result
		for index, state := range map[int]tidings.DeliveryState{0: tidings.Succeeded, 4: tidings.Pending, 5: tidings.Failed} {
			e := sc.events[index]
			results = append(results, &domain.Result{Event: e, Destination: sc.destination, Generation: e.Seq, OrderingHash: e.OrderingHash,
				State: state, Reason: tidings.Gone, DueAt: time.Now(), Attempt: &domain.Attempt{}, Health: &domain.Health{}})
		}
		tx.RecordResults(results, func(domain.NodeID) bool { return true })
	})
}

func (sc *scenario) runDispatchStatements() {
	reader, key := sc.store.NewEngineReader(sc.t.Context()), sc.destination.Key
	sc.requireSuccess(reader.ListDueQueues())
	sc.requireSuccess(reader.LoadJobsWithoutEvents([]domain.DeliveryKey{sc.getDeliveryKey(0)}, nil))
	sc.requireSuccess(reader.LoadDestinationStates([]domain.DestinationKey{key}))
	sc.requireSuccess(reader.PeekQueues(map[domain.DestinationKey]int{key: 10}))
	sc.requireSuccess(reader.PeekOrderingGroups(map[domain.DestinationKey]map[domain.OrderingHash]int{key: {domain.TotalOrdering: 10}}))
	sc.requireSuccess(reader.LoadJobs([]domain.DeliveryKey{sc.getDeliveryKey(0), sc.getDeliveryKey(3)},
		map[domain.DestinationKey]DestinationWithHealth{key: {Destination: sc.destination}}))
}

func (sc *scenario) runListStatements() {
	r, name, tenant, seqs := sc.reader, sc.tenant.Name, sc.tenant.Key, []domain.Seq{sc.events[0].Seq}
	sc.requireSuccess(sc.store.CheckReadable(sc.t.Context()))
	sc.requireSuccess(sc.store.GetBacklog(sc.t.Context()))
	sc.requireSuccess(r.ListTenants(tidings.TenantQuery{}, "", 10))
	sc.requireSuccess(r.ResolveTenantName(sc.tenant.Name))
	sc.requireSuccess(r.ResolveDestinationID(sc.tenant.Name, sc.destination.ID))
	sc.requireSuccess(r.ListProfilesInUse())
	sc.requireSuccess(r.GetDestination(name, "hook"))
	sc.requireSuccess(r.GetDestinationByKey(sc.destination.Key))
	sc.requireSuccess(r.GetDestinationKey(tenant, "hook"))
	sc.requireSuccess(r.CountDestinations(tenant))
	sc.requireSuccess(r.ListDestinations(name, "", "", 10))
	sc.requireSuccess(r.ListDestinations("", "", "", 10))
	sc.requireSuccess(r.ListDestinationsWithDeadLetters())
	sc.requireSuccess(r.ListFailingDestinations(time.Now(), 1))
	sc.requireSuccess(r.ListDisabledDestinations())
	sc.requireSuccess(r.LabelNovelty(testutil.RequireValue(r.GetEvent(name, sc.events[0].ID))(sc.t)))
	sc.requireSuccess(r.GetEventBySeq(seqs[0]))
	sc.requireSuccess(r.FindEventSeqs(tenant, "id"))
	sc.requireSuccess(r.GetLastSeq(tenant, domain.MaxSeq))
	sc.requireSuccess(r.ListAttempts(testutil.RequireValue(r.GetDelivery(sc.getDeliveryKey(0)))(sc.t)))
	sc.requireSuccess(r.LoadDeliveryStatuses(seqs))
	sc.requireSuccess(r.LoadCloseEvents(seqs))
	sc.requireSuccess(r.ListDueConditions("kind", 10))
	sc.requireSuccess(r.ListOpenConditionKeys("kind"))
	sc.requireSuccess(r.ListKeys(name, "id", 10))
	sc.requireSuccess(r.ListReplays(tenant, "id", 10))
	sc.requireSuccess(r.ListRunningReplays())
	sc.requireSuccess(r.ListSuppressions(tenant, "id", 10))
	sc.requireSuccess(r.ListRunningSuppressions())
	sc.requireSuccess(r.LoadRollups([]domain.RollupKey{0}, FineWidth, time.Now(), 1))
}

func (sc *scenario) runScanStatements() {
	r, allSeqs := sc.reader, SeqRange{First: 1, Last: domain.MaxSeq - 1}
	for _, scope := range []Scope{{}, {Tenant: sc.tenant.Key}, {sc.tenant.Key, sc.destination.Key}} {
		sc.requireSuccess(r.CountPending(scope, 10))
		sc.requireSuccess(r.CountDeadLetters(scope, 10))
		sc.requireSuccess(r.ListOpenConditions(ConditionScan{Tenant: scope.Tenant, AfterKind: "kind", Limit: 10}))
		for _, scan := range []EventScan{{}, {Type: "a"}, {Class: new(domain.ClassAlert)}, {OnlyFailed: true}} {
			scan.SeqRange, scan.Tenant, scan.Limit = allSeqs, scope.Tenant, 10
			sc.requireSuccess(r.ScanEvents(scan))
		}
		for _, scan := range []DeliveryScan{{BeforeDestination: 1}, {State: tidings.Pending}, {State: tidings.Succeeded}, {State: tidings.Failed},
			{Reason: tidings.Gone}, {EventID: sc.events[0].ID}} {
			scan.SeqRange, scan.Tenant, scan.Destination, scan.Limit = allSeqs, scope.Tenant, scope.Destination, 10
			sc.requireSuccess(r.ScanDeliveries(scan))
			sc.requireSuccess(r.withIndexPlan().listCandidateKeys(scan))
		}
	}
}

func (sc *scenario) runManagementStatements() {
	sc.requireSuccess(sc.store.CheckWritable(sc.t.Context()))
	sc.requireSuccess(sc.reader.ListConditionKindsInUse())
	sc.requireSuccess(sc.reader.IsDispatchPaused())
	sc.requireSuccess(sc.reader.GetLastClockTime())
	requireCommit(sc.t, sc.store, func(tx *Tx) {
		tx.SetDispatchPaused(false)
		tx.SaveClockTime()
		tx.AdvanceTimers(time.Second)
	})
	requireCommit(sc.t, sc.store, func(tx *Tx) {
		tx.LockInstallationShared()
		hash, replayID := []byte(sc.tenant.Name), domain.NewID()
		tx.InsertKey(hash, Key{ID: "key", Purpose: PurposeAPI})
		sc.requireSuccess(tx.GetKey(hash, PurposeAPI))
		sc.requireSuccess(tx.GetAPIKeyByID("key"))
		sc.requireSuccess(tx.DeleteKey("", "key"))
		tx.InsertKey(hash, Key{ID: "link", Purpose: PurposeLink})
		sc.requireSuccess(tx.ConsumeKey(hash, PurposeLink))
		sc.requireSuccess(tx.SaveReplay(Replay{ID: replayID}))
		sc.requireSuccess(tx.GetReplay(replayID))
		tx.DeleteSuppression("id")
		tx.ClearSecretResponses(sc.destination.Key)

		testEvent := &domain.Event{Tenant: sc.tenant.Name, Class: domain.ClassTest}
		sc.requireSuccess(tx.InsertTestDelivery(testEvent, sc.destination))
		sc.requireSuccess(tx.RecordTestResult(&domain.Result{Event: testEvent, Destination: sc.destination}))
		tx.RescheduleDeliveries([]Redelivery{{Event: Event{Event: sc.events[4]}, Destination: sc.destination, OrderingHash: 1}}, true)
		tx.DismissDeliveries([]domain.DeliveryKey{sc.getDeliveryKey(5)})
		tx.EnqueueRedeliveries([]Redelivery{{Event: Event{Event: sc.events[4]}, Destination: sc.destination, IsPending: true}}, true)
		tx.DisableDestination(sc.destination, tidings.DisabledGone)
	})
}

func (sc *scenario) runClusterStatements() {
	ctx, keys := sc.t.Context(), []domain.DestinationKey{sc.destination.Key}
	sc.requireSuccess(sc.store.WaitForReplication(ctx))
	_, _, err := sc.store.LoadRoutingRows(ctx, []string{sc.tenant.Name})
	sc.requireSuccess(err)
	sc.requireSuccess(sc.store.ClaimDestinations(ctx, 1, keys))
	sc.requireSuccess(sc.store.ReleaseDestinations(ctx, 1, keys))
	requireCommit(sc.t, sc.store, func(tx *Tx) {
		sc.requireSuccess(tx.InsertNode(NodeIdentity{ID: 1}, false))
		sc.requireSuccess(tx.RenewLease(1, false))
		sc.requireSuccess(tx.DeleteExpiredNodes(-time.Hour))
		capabilities := []domain.Capability{domain.NewProfileCapability("standard")}
		tx.SetNodeCapabilities(1, capabilities)
		sc.requireSuccess(tx.ListDestinationsRequiring(capabilities))
		sc.requireSuccess(tx.ListNodes())
		sc.requireSuccess(tx.SendNotifications("payload"))
		tx.DeleteNode(1)
	})
	sc.runInEngineTransaction(func(tx *Tx) {
		var assumptions Assumptions
		assumptions.AssumeTenant(testutil.RequireValue(tx.LoadTenantVersions([]string{sc.tenant.Name}))(sc.t)[sc.tenant.Name], domain.MaxSeq)
		assumptions.AssumeNewEvent(EventID{sc.tenant.Key, "new"})
		assumptions.AssumeNotSuppressed(sc.tenant.Key, sc.subjects)
		tx.AssertAssumptions(&assumptions)
		tx.InsertIdempotencyRecords([]IdempotencyRecord{{}})
		sc.requireSuccess(tx.InsertNode(NodeIdentity{}, false))
		tx.AssumeFence()
	})
}

func (sc *scenario) runMaintenanceStatements() {
	ctx, future := sc.t.Context(), time.Now().Add(time.Hour)
	sc.requireSuccess(sc.store.IncrementRollups(ctx, []RollupBucket{{Width: FineWidth, Start: future}}, nil))
	requireCommit(sc.t, sc.store, func(tx *Tx) {
		sc.requireSuccess(tx.ListWithheldCloses(Suppression{TenantKey: sc.tenant.Key, Subject: sc.subjects[0]}))
		sc.requireSuccess(tx.ListWithheldCloses(Suppression{Subject: sc.subjects[0]}))
		sc.requireSuccess(tx.ListOpenConditionIDs(Suppression{TenantKey: sc.tenant.Key, Subject: sc.subjects[0]}))
		sc.requireSuccess(tx.ListOpenConditionIDs(Suppression{Subject: sc.subjects[0]}))
		tx.forceIndexPlans()
		sc.requireSuccess(tx.ReemitClose(testutil.RequireValue(tx.GetWithheldClose(sc.events[1].Seq))(sc.t), nil))
		sc.destination.State = tidings.Paused
		sc.requireSuccess(tx.SaveDestination(sc.destination))
	})
	for _, scope := range []Tenant{sc.tenant, {}} {
		var suppression Suppression
		requireCommit(sc.t, sc.store, func(tx *Tx) {
			suppression = testutil.RequireValue(tx.SaveSuppression(Suppression{ID: domain.NewID(), Erase: true, TenantKey: scope.Key, Subject: sc.subjects[0]}))(sc.t)
		})
		sc.requireSuccess(sc.store.SweepSuppression(ctx, scope.Name, suppression.ID))
	}
	sc.requireSuccess(sc.store.PruneEvents(ctx, sc.events[0].Seq-1, Retention{Finished: future, Failed: future}))
	requireCommit(sc.t, sc.store, func(tx *Tx) {
		sc.requireSuccess(tx.SaveDestination(&domain.Destination{TenantKey: sc.tenant.Key, IsDeleted: true}))
	})
	sc.requireSuccess(sc.store.PruneRecords(ctx, Retention{Finished: future}))
	requireCommit(sc.t, sc.store, func(tx *Tx) { sc.requireSuccess(tx.DeleteTenant(sc.tenant)) })
	for testutil.RequireValue(sc.store.PurgeTenant(ctx))(sc.t) {
		continue
	}
}
