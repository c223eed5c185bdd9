package outbox

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidings/tidings/internal/source"
)

const (
	maxBatchRows  = 4000
	maxBatchBytes = 8 << 20 // the last row of a batch may exceed it

	leaseDuration = 3 * time.Second
)

// A table runs one node's queries on the outbox table.
type table struct {
	config      *pgx.ConnConfig
	conn        *pgx.Conn
	lastUsedAt  time.Time // of conn
	nodeID      string
	maxRowBytes int
}

// hasPendingRows is the only query that an idle node polls with, and is read-only.
func (t *table) hasPendingRows(ctx context.Context) (hasRows bool, err error) {
	err = t.sendBatch(ctx, func(b *pgx.Batch) {
		// This reads one index entry. With stale statistics, EXISTS and min() read them all.
		b.Queue(`SELECT (SELECT position FROM tidings_outbox WHERE error IS NULL ORDER BY position LIMIT 1) IS NOT NULL,
			current_setting('transaction_read_only')::boolean`,
		).QueryRow(func(row pgx.Row) error {
			var isReadOnly bool
			if err := row.Scan(&hasRows, &isReadOnly); err != nil || !isReadOnly {
				return err
			}
			return errReadOnly // a former primary gets no new rows, so no write would detect the failover
		})
	})
	return hasRows, wrapError("check for pending rows", err)
}

// acquireLease acquires or renews the lease, or returns source.ErrStandby if another node holds it.
func (t *table) acquireLease(ctx context.Context) error {
	return wrapError("acquire the lease", t.sendBatch(ctx, func(b *pgx.Batch) {
		b.Queue(`
			INSERT INTO tidings_outbox_lease AS lease (node, expires_at)
			VALUES ($1, now() + make_interval(secs => $2))
			ON CONFLICT (single) DO UPDATE SET node = excluded.node, expires_at = excluded.expires_at
			WHERE lease.node = excluded.node OR lease.expires_at < now()`, t.nodeID, leaseDuration.Seconds(),
		).Exec(func(tag pgconn.CommandTag) error {
			if tag.RowsAffected() == 0 {
				return source.ErrStandby
			}
			return nil
		})
	}))
}

// releaseLease lets another node take over before the lease expires. Errors are ignored, because it expires anyway.
func (t *table) releaseLease(ctx context.Context) {
	if t.isConnected() {
		_ = t.sendBatch(ctx, func(b *pgx.Batch) { b.Queue(`DELETE FROM tidings_outbox_lease WHERE node = $1`, t.nodeID) })
	}
}

// Sorting is disabled because a queue's statistics are always stale, and the planner would sort the whole backlog
// for each batch. SQL_ASCII text is not converted, because one byte of invalid UTF-8 would fail the whole batch.
const readSettingsSQL = `
	SELECT set_config('enable_sort', 'off', true), set_config('jit', 'off', true),
		set_config('client_encoding',
			CASE current_setting('server_encoding') WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END, true)`

// octet_length reads a stored value's header, so oversized data is never
// loaded. Columns that could fail to scan are read as text, and validated per row.
const readOldestSQL = `
	WITH oldest AS (
		SELECT position, xmin AS version,
			tenant, type, id, classification, ordering_key, data, occurred_at, subjects, novelty,
			octet_length(data)::bigint + octet_length(tenant) + octet_length(type) + octet_length(id)
				+ coalesce(octet_length(classification), 0) + coalesce(octet_length(ordering_key), 0)
				+ coalesce(octet_length(subjects::text), 0) + coalesce(octet_length(novelty::text), 0) AS size
		FROM tidings_outbox WHERE error IS NULL ORDER BY position LIMIT $1
	), counted AS (
		SELECT *, sum(size) FILTER (WHERE size <= $2)
			OVER (ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
		FROM oldest
	)
	SELECT position, version, size, content.*
	FROM counted LEFT JOIN LATERAL (
		SELECT tenant, type, id, classification, ordering_key, data,
			to_json(occurred_at AT TIME ZONE 'UTC'), to_json(subjects), novelty
		WHERE size <= $2
	) content ON true
	WHERE coalesce(bytes_before, 0) < $3
	ORDER BY position`

// readOldestRows returns the next batch, in order of insertion.
func (t *table) readOldestRows(ctx context.Context, maxRowCount int) (batch []row, err error) {
	err = t.sendBatch(ctx, func(b *pgx.Batch) {
		b.Queue(readSettingsSQL)
		b.Queue(readOldestSQL, maxRowCount, t.maxRowBytes, maxBatchBytes).Query(func(rows pgx.Rows) (err error) {
			batch, err = pgx.CollectRows(rows, t.scanRow)
			return err
		})
	})
	return batch, wrapError("read rows", err)
}

// deleteRows deletes published rows. Like markRowsInvalid, it skips a row that was modified after it was read.
func (t *table) deleteRows(ctx context.Context, rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	positions, versions := collectRowKeys(rows)
	return wrapError("delete published rows", t.sendBatch(ctx, func(b *pgx.Batch) {
		b.Queue(`DELETE FROM tidings_outbox WHERE position = ANY($1::bigint[]) AND xmin = ANY($2::xid[])`, positions, versions)
	}))
}

func (t *table) markRowsInvalid(ctx context.Context, rows []row) error {
	positions, versions := collectRowKeys(rows)
	errorTexts := make([]string, len(rows))
	for i, r := range rows {
		errorTexts[i] = r.errorText
	}
	return wrapError("mark invalid rows", t.sendBatch(ctx, func(b *pgx.Batch) {
		b.Queue(`
			UPDATE tidings_outbox SET error = ($3::text[])[array_position($1::bigint[], position)]
			WHERE position = ANY($1::bigint[]) AND xmin = ANY($2::xid[])`, positions, versions, errorTexts)
	}))
}

func (t *table) countInvalidRows(ctx context.Context) (rowCount int, err error) {
	err = t.sendBatch(ctx, func(b *pgx.Batch) {
		b.Queue(`SELECT count(*) FROM tidings_outbox WHERE error IS NOT NULL`).QueryRow(newValueScanner(&rowCount))
	})
	return rowCount, wrapError("count invalid rows", err)
}

// collectRowKeys returns the statement arguments that match rows. A version need not be paired with its position,
// because a later modification has a transaction id that is not among versions.
func collectRowKeys(rows []row) (positions []int64, versions []uint32) {
	positions, versions = make([]int64, len(rows)), make([]uint32, len(rows))
	for i, r := range rows {
		positions[i], versions[i] = r.position, r.version
	}
	return positions, versions
}

func newValueScanner[T any](value *T) func(pgx.Row) error {
	return func(row pgx.Row) error { return row.Scan(value) }
}
