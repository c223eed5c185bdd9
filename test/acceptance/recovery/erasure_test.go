package recovery_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

// listStoredCiphertexts returns the stored ciphertexts and hashes of payloads, attempt responses, novelty values, conditions and idempotent responses.
func listStoredCiphertexts(db database) (values [][]byte) {
	for _, query := range []string{`data FROM events WHERE has_subjects`, `novelty FROM events WHERE has_subjects`, `data FROM conditions WHERE length(subject_hashes) > 0`,
		`response FROM idempotency_records WHERE destination_id = 0`,
		`response FROM attempts a, events e WHERE e.seq = a.event_seq AND e.has_subjects`, `value_hash FROM novelty`} {
		values = append(values, queryColumn[[]byte](db, `SELECT `+query)...)
	}
	return slices.DeleteFunc(values, func(value []byte) bool { return len(value) == 0 })
}

func TestErasure_StoredSubjectData_IsDestroyed(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		const subject, canary = "ann@example.com", "CANARY"
		db := openDatabase(t, s)
		_, receiver := CreateReceiverDestination(t, acme, tidings.DestinationChange{Retry: NewRetrySchedule()})
		receiver.SetHandler(func(w http.ResponseWriter, r Request) {
			w.WriteHeader(http.StatusBadRequest)
			_, _ = w.Write(r.Body) // the assertions on the stored values detect an incomplete write
		})
		// Interleaving rows of varying size with retained rows makes SQLite move them between pages.
		random := rand.New(rand.NewPCG(*seed, 0))
		var events []tidings.Event
		var retainedIDs []string
		for i := range 150 {
			retainedIDs = append(retainedIDs, fmt.Sprint("kept-", i))
			events = append(events, tidings.Event{ID: retainedIDs[i], Type: "t", Data: buildPaddedData(random.IntN(900))},
				tidings.Event{ID: fmt.Sprint("erased-", i), Type: "t", Subjects: []string{subject}, Novelty: map[string]string{"n": fmt.Sprint(canary, i)},
					Data: fmt.Appendf(nil, `{"name":%q,"more":%s}`, canary, buildPaddedData(random.IntN(2<<random.IntN(14))))})
		}
		idempotentCtx := tidings.WithIdempotencyKey(t.Context(), "k")
		testutil.RequireValue(acme.PublishBatch(idempotentCtx, events))(t)
		report := tidings.Report{Subjects: []string{subject}, Data: []byte(`{"status":"lagging","name":"` + canary + `"}`)}
		testutil.RequireValue(acme.Report(t.Context(), "coverage", "k", report))(t)
		WaitForEmptyQueue(t, acme)
		cursor := assertFeed(t, acme, tidings.FeedQuery{From: "now"})
		ciphertexts := listStoredCiphertexts(db)

		erasure := runSuppression(t, acme, tidings.NewSuppression{Subject: subject, Erase: true})
		if erasure.Events != 151 || len(ciphertexts) < 4*150 {
			t.Fatalf("erased %d events with %d stored values, expected 151 events and at least 600 values", erasure.Events, len(ciphertexts))
		}
		if remaining := slices.DeleteFunc(listStoredCiphertexts(db), func(value []byte) bool { return !containsValue(ciphertexts, value) }); len(remaining) > 0 {
			t.Errorf("%d values are still stored after the erasure, expected 0", len(remaining))
		}
		if s.Config.Database == "" {
			assertScrubbed(t, s, ciphertexts, subject, canary, "erased-")
		}
		assertFeed(t, acme, tidings.FeedQuery{}, retainedIDs...)
		assertFeed(t, acme, newCursorQuery(cursor))
		assertProblem(t, getError(acme.EventRecord(t.Context(), "erased-0")), 404, tidings.CodeNotFound)
		assertProblem(t, getError(acme.PublishBatch(idempotentCtx, events)), 409, tidings.CodeConflict)
		assertProblem(t, acme.ReverseSuppression(t.Context(), erasure.ID), 409, tidings.CodeConflict)
		if s.Config.Database == "" {
			// Rewriting pages must not restore erased bytes from the page cache.
			testutil.RequireValue(acme.StartReplay(t.Context(), tidings.ReplayRange{Since: distantPast}))(t)
			WaitForEmptyQueue(t, acme)
			assertScrubbed(t, s, ciphertexts, subject, canary, "erased-")
		}
	})
}

func containsValue(values [][]byte, value []byte) bool {
	return slices.ContainsFunc(values, func(other []byte) bool { return bytes.Equal(other, value) })
}

// assertScrubbed checks that the SQLite file and its WAL contain no fragment of ciphertexts and none of plaintexts.
func assertScrubbed(t *testing.T, s *Server, ciphertexts [][]byte, plaintexts ...string) {
	t.Helper()
	for _, file := range []string{getSQLitePath(s), getSQLitePath(s) + "-wal"} {
		content := testutil.RequireValue(os.ReadFile(file))(t)
		for _, text := range plaintexts {
			if bytes.Contains(content, []byte(text)) {
				t.Errorf("%s contains %q", filepath.Base(file), text)
			}
		}
		// A long value spans pages, so its prefix and suffix are searched separately.
		fragments := slices.DeleteFunc(slices.Clone(ciphertexts), func(value []byte) bool {
			return !bytes.Contains(content, value[:16]) && !bytes.Contains(content, value[len(value)-16:])
		})
		if len(fragments) > 0 {
			t.Errorf("%d of %d ciphertexts have a fragment in %s", len(fragments), len(ciphertexts), filepath.Base(file))
		}
	}
}

func TestErasure_NewSubjectData_IsNotStored(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		_, receiver := CreateReceiverDestination(t, acme, activeSettings)
		release := blockThenFail(t, receiver, "hello, Ann")
		PublishEvent(t, acme, newEventWithSubjects("in-flight", "ann"))
		receiver.WaitForRequest()
		first := runSuppression(t, acme, tidings.NewSuppression{Subject: "ann"})
		if erasure := runSuppression(t, acme, tidings.NewSuppression{Subject: "ann", Erase: true}); erasure.ID != first.ID || !erasure.Erase || erasure.Events != 1 {
			t.Errorf("erasure=%+v, expected id %s, Erase=true and Events=1", erasure, first.ID)
		}
		release()
		if d := WaitForDelivery(t, acme, tidings.DeliveryQuery{}, 1); d.Attempts[0].Response != "" || d.EventID == "in-flight" {
			t.Errorf("delivery=%+v, expected no event id and no stored response after the erasure", d)
		}
		PublishEvent(t, acme, tidings.Event{Subjects: []string{"ann"}, Novelty: map[string]string{"channel": "UC1"}})
		report := tidings.Report{Subjects: []string{"ann"}, Data: []byte(`{"status":"lagging"}`)}
		if transition := testutil.RequireValue(acme.Report(t.Context(), "coverage", "k", report))(t); transition.Ignored != tidings.IgnoredSuppressed {
			t.Errorf("transition=%+v, expected Ignored=suppressed", transition)
		}
		if counts := openDatabase(t, s).countRowsByTable(); counts["events"] != 1 || counts["novelty"]+counts["conditions"] > 0 {
			t.Errorf("row counts=%v, expected one event tombstone, and no novelty or condition rows", counts)
		}
	})
}

func TestErasure_IdempotentReplayResponse_OmitsEventID(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *Server, acme *tidings.Client) {
		CreateReceiverDestination(t, acme, pausedSettings)
		PublishEvent(t, acme, newEventWithSubjects("ann-signed-up", "ann"))
		id, idempotentCtx := listDeliveries(t, acme, tidings.DeliveryQuery{})[0].ID, tidings.WithIdempotencyKey(t.Context(), "k")
		testutil.RequireValue(acme.ReplayDelivery(idempotentCtx, id))(t)
		runSuppression(t, acme, tidings.NewSuppression{Subject: "ann", Erase: true})
		if d := testutil.RequireValue(acme.ReplayDelivery(idempotentCtx, id))(t); d.EventID == "ann-signed-up" {
			t.Errorf("idempotent response=%+v, expected it to omit the erased event id", d)
		}
	})
}

func TestErasure_LargeEvents_RunsInBatchesAndResumesAfterRestart(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		drainNode(t, s)
		publishCopies(t, acme, 12, tidings.Event{ID: "e", Subjects: []string{"ann"}, Data: buildPaddedData(1_000_000)})
		id := saveSuppression(t, s, "acme", tidings.NewSuppression{Subject: "ann", Erase: true})
		testutil.RequireValue(s.Maintenance.SweepSuppressions(t.Context()))(t)
		if erasure := testutil.RequireValue(acme.Suppression(t.Context(), id))(t); erasure.State != tidings.Running || erasure.Events == 0 || erasure.Events == 12 {
			t.Errorf("erasure after one step=%+v, expected state running and 0 < Events < 12", erasure)
		}
		s.RestartServer()
		testutil.WaitUntil(t, "the erasure is done", func() bool {
			return testutil.RequireValue(s.Client.Suppression(t.Context(), id))(t).State == tidings.Done
		})
		if remaining := openDatabase(t, s).countRows(`events WHERE length(data) > 0`); remaining > 0 {
			t.Errorf("%d payloads remain, expected 0", remaining)
		}
	})
}
