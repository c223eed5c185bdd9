package outbox

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidings/tidings"
)

const sqlStateDataCorrupted = "XX001"

// readNextBatch returns the oldest rows that precede any whose content is corrupt. If the oldest is corrupt, it is returned as invalid.
func (t *table) readNextBatch(ctx context.Context) ([]row, error) {
	rows, err := t.readOldestRows(ctx, maxBatchRows)
	if !isCorruptionError(err) {
		return rows, err
	}
	// Read before the content, and compared afterwards, so that the error cannot be attributed to another row.
	oldest, err := t.readOldestKey(ctx)
	if err != nil {
		return nil, err
	}
	for maxRowCount := maxBatchRows / 2; maxRowCount > 0; maxRowCount /= 2 {
		if rows, err := t.readOldestRows(ctx, maxRowCount); !isCorruptionError(err) {
			return rows, err
		}
	}
	if current, err := t.readOldestKey(ctx); err != nil || current.position != oldest.position {
		return nil, err
	}
	oldest.errorText = formatRowError(tidings.CodeInternal, "event", "cannot be read, because a page of tidings_outbox is corrupt")
	return []row{oldest}, nil
}

func (t *table) readOldestKey(ctx context.Context) (oldest row, err error) {
	err = t.sendBatch(ctx, func(b *pgx.Batch) {
		b.Queue(`SELECT position, xmin FROM tidings_outbox WHERE error IS NULL ORDER BY position LIMIT 1`).
			QueryRow(func(row pgx.Row) error { return row.Scan(&oldest.position, &oldest.version) })
	})
	return oldest, wrapError("find the corrupt row", err)
}

func isCorruptionError(err error) bool {
	serverError, ok := errors.AsType[*pgconn.PgError](err)
	return ok && serverError.Code == sqlStateDataCorrupted
}
