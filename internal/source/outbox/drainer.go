// Package outbox is the source for the rows that an application inserts into a table of its own PostgreSQL database.
//
// Each batch is the oldest pending rows. They are published in order with their own event ids, and deleted only
// after they are stored. There is no cursor that could skip a late commit, and any node can repeat a batch,
// even concurrently, without duplicating or reordering events. The lease only avoids redundant work.
//
// The table is polled, because NOTIFY serializes the application's commits on one lock, and PgBouncer does not support LISTEN.
package outbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/source"
)

const (
	publishTimeout       = time.Minute
	shutdownGracePeriod  = 2 * time.Second
	invalidCountInterval = 10 * time.Second
)

// A Drainer is the source.Source that publishes and deletes the rows of an outbox.
type Drainer struct {
	table   table
	metrics *telemetry.Metrics
	log     *slog.Logger

	invalidCountedAt time.Time
}

// New validates url, the address of the application's database. It does not connect.
func New(url string, maxEventBytes int, metrics *telemetry.Metrics, log *slog.Logger) (*Drainer, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	return &Drainer{table: table{config: config, nodeID: rand.Text(), maxRowBytes: maxEventBytes}, metrics: metrics, log: log}, nil
}

// GetName implements source.Source.
func (d *Drainer) GetName() string { return "outbox" }

// Run implements source.Source. It also retries while the table does not exist.
func (d *Drainer) Run(ctx context.Context, publisher source.Publisher) error {
	// sqlCtx is cancelled shutdownGracePeriod after ctx, so that stored rows can be deleted and the lease released.
	sqlCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stopAfterFunc := context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGracePeriod, cancel) })
	defer stopAfterFunc()
	defer d.table.closeConnection(sqlCtx)

	loop := source.Loop{Name: d.GetName(), Log: d.log, Metrics: d.metrics, DescribeError: describeError}
	loop.ProcessBatch = func(ctx context.Context) (int, error) {
		rowCount, err := d.drainBatch(ctx, sqlCtx, publisher)
		if err != nil && !errors.Is(err, source.ErrStandby) {
			d.table.releaseLease(sqlCtx) // the failure may affect only this node
		}
		return rowCount, err
	}
	loop.Run(ctx)
	return nil
}

// drainBatch processes at most one batch, and returns the number of rows that it deleted or marked invalid.
func (d *Drainer) drainBatch(publishCtx, sqlCtx context.Context, publisher source.Publisher) (int, error) {
	if err := d.refreshInvalidRowMetric(sqlCtx); err != nil {
		return 0, err
	}
	hasRows, err := d.table.hasPendingRows(sqlCtx)
	if err != nil || !hasRows {
		return 0, err
	}
	if err := d.table.acquireLease(sqlCtx); err != nil {
		return 0, err
	}
	rows, err := d.table.readNextBatch(sqlCtx)
	if err != nil {
		return 0, err
	}
	storedRows, invalidRows, publishErr := publishRows(publishCtx, publisher, rows)
	if err := d.table.deleteRows(sqlCtx, storedRows); err != nil {
		return 0, err
	}
	if err := d.recordInvalidRows(sqlCtx, invalidRows); err != nil {
		return 0, err
	}
	return len(storedRows) + len(invalidRows), publishErr
}

// publishRows partitions rows by result. If err is not nil, the rows in neither list must be retried.
func publishRows(ctx context.Context, publisher source.Publisher, rows []row) (storedRows, invalidRows []row, err error) {
	parsedRows := make([]row, 0, len(rows))
	events := make([]tidings.Event, 0, len(rows))
	for _, row := range rows {
		if row.errorText != "" {
			invalidRows = append(invalidRows, row)
			continue
		}
		parsedRows = append(parsedRows, row)
		events = append(events, row.event)
	}
	if len(events) == 0 {
		return nil, invalidRows, nil
	}

	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	storedRows = parsedRows[:0]
	for i, err := range publisher.PublishEach(ctx, events) {
		row := parsedRows[i]
		if err == nil {
			storedRows = append(storedRows, row)
			continue
		}
		if errors.Is(err, domain.ErrCorrupt) {
			row.errorText = formatRowError(tidings.CodeInternal, "event", "cannot be stored, because a page of the Tidings database is corrupt")
			invalidRows = append(invalidRows, row)
			continue
		}
		problem, isRejected := source.AsRejection(err)
		if !isRejected {
			return storedRows, invalidRows, fmt.Errorf("%w: %w", errPublish, err)
		}
		row.errorText = formatRowError(problem.Code, cmp.Or(problem.Field, "event"), strings.TrimPrefix(problem.Detail, problem.Field+": "))
		invalidRows = append(invalidRows, row)
	}
	return storedRows, invalidRows, nil
}

func (d *Drainer) recordInvalidRows(ctx context.Context, rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	if err := d.table.markRowsInvalid(ctx, rows); err != nil {
		return err
	}
	// The error texts are not logged, because they may quote row contents.
	d.log.Warn("outbox rows are invalid: see the error column of tidings_outbox", "rows", len(rows))
	d.invalidCountedAt = time.Time{}
	return nil
}

func (d *Drainer) refreshInvalidRowMetric(ctx context.Context) error {
	if time.Since(d.invalidCountedAt) < invalidCountInterval {
		return nil
	}
	rowCount, err := d.table.countInvalidRows(ctx)
	if err != nil {
		return err
	}
	d.metrics.SetInvalidOutboxRowCount(rowCount)
	d.invalidCountedAt = time.Now()
	return nil
}
