package sqlite

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/internal/testutil"
)

type counterFunc func(task string)

func (f counterFunc) AddJobFailure(task string) { f(task) }

func TestRunMaintenance_CheckpointFails_IsLoggedAndCounted(t *testing.T) {
	db := testutil.RequireValue(OpenDatabase(t.Context(), t.TempDir()))(t)
	defer db.Close()
	checkpointer := <-db.checkpointer
	testutil.RequireNoError(t, checkpointer.conn.Close())
	db.checkpointer <- checkpointer
	db.writeSignal.NotifyReceiver()

	ctx, cancel := context.WithTimeout(t.Context(), testutil.DefaultTimeout)
	defer cancel()
	var log strings.Builder
	var countedTask string
	db.RunMaintenance(ctx, runloop.FailureReporter{Log: slog.New(slog.NewTextHandler(&log, nil)), Counter: counterFunc(func(task string) {
		countedTask = task
		cancel()
	})})
	testutil.AssertEqual(t, "counted task", countedTask, "checkpoint")
	testutil.AssertEqual(t, "the error is logged", strings.Contains(log.String(), "cannot checkpoint the WAL"), true)
}
