package outbox

// Schema is the idempotent SQL that creates the outbox in the application's database.
const Schema = `-- Insert a row in the same transaction as the change that it describes; Tidings publishes and deletes it.
CREATE TABLE IF NOT EXISTS tidings_outbox (
    position       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant         text NOT NULL,
    type           text NOT NULL,
    data           text NOT NULL, -- a JSON object; text, so that its bytes are preserved
    id             text NOT NULL DEFAULT ( -- a version 7 UUID: time-ordered ids are faster to index
        lpad(to_hex((extract(epoch FROM clock_timestamp()) * 1000)::bigint), 12, '0') || '7' || replace(substr(gen_random_uuid()::text, 16), '-', ''))::uuid::text,
    occurred_at    timestamptz DEFAULT now(),
    classification text,
    ordering_key   text,
    subjects       text[],
    novelty        jsonb,
    error          text -- why Tidings rejected the row; set it to NULL to retry
) WITH (
    autovacuum_vacuum_scale_factor = 0, -- every row is soon deleted
    autovacuum_vacuum_threshold = 10000,
    vacuum_truncate = false -- truncation takes a lock that blocks inserts
);
CREATE INDEX IF NOT EXISTS tidings_outbox_waiting ON tidings_outbox (position) WHERE error IS NULL;
CREATE INDEX IF NOT EXISTS tidings_outbox_invalid ON tidings_outbox (position) WHERE error IS NOT NULL;

-- The Tidings node that holds the lease. Unlogged, because the lease only avoids redundant work.
CREATE UNLOGGED TABLE IF NOT EXISTS tidings_outbox_lease (
    single     boolean PRIMARY KEY DEFAULT true CHECK (single),
    node       text NOT NULL,
    expires_at timestamptz NOT NULL
);
`
