-- Renames only: no row is rewritten.
-- An "id" is an internal key, and a "public_id" is the id that the API shows. A "seq" is a domain.Seq.

ALTER TABLE lanes RENAME TO destination_state;
ALTER TABLE repeats RENAME TO idempotency_records;
ALTER TABLE mentions RENAME TO subject_references;
ALTER TABLE audiences RENAME TO condition_recipients;

ALTER TABLE nodes RENAME COLUMN seen_at TO heartbeat_at;
ALTER TABLE nodes RENAME COLUMN draining TO is_draining;

ALTER TABLE tenants RENAME COLUMN deleted TO is_deleted;
ALTER TABLE tenants RENAME COLUMN pruned_through TO pruned_through_seq;

ALTER TABLE keys RENAME COLUMN name TO public_id;
ALTER TABLE keys RENAME COLUMN parent TO parent_id;
ALTER TABLE keys RENAME COLUMN tenant TO tenant_name;

ALTER TABLE destinations RENAME COLUMN tenant TO tenant_id;
ALTER TABLE destinations RENAME COLUMN name TO public_id;
ALTER TABLE destinations RENAME COLUMN deleted TO is_deleted;

ALTER TABLE destination_state RENAME COLUMN destination TO destination_id;
ALTER TABLE destination_state RENAME COLUMN owner TO owner_node_id;
ALTER TABLE destination_state RENAME COLUMN failures TO failure_count;

ALTER TABLE events RENAME COLUMN tenant TO tenant_id;
ALTER TABLE events RENAME COLUMN name TO public_id;
ALTER TABLE events RENAME COLUMN ordering TO ordering_hash;
ALTER TABLE events RENAME COLUMN opening TO open_event_seq;
ALTER TABLE events RENAME COLUMN step TO condition_step;
ALTER TABLE events RENAME COLUMN sealed TO has_subjects;
ALTER TABLE events RENAME COLUMN withheld TO is_suppressed;
ALTER TABLE events RENAME COLUMN trace TO traceparent;

ALTER TABLE deliveries RENAME COLUMN event TO event_seq;
ALTER TABLE deliveries RENAME COLUMN destination TO destination_id;
ALTER TABLE deliveries RENAME COLUMN dead TO is_dead_letter;
ALTER TABLE deliveries RENAME COLUMN dismissed TO is_dismissed;

ALTER TABLE queue RENAME COLUMN event TO event_seq;
ALTER TABLE queue RENAME COLUMN destination TO destination_id;
ALTER TABLE queue RENAME COLUMN due TO due_at;
ALTER TABLE queue RENAME COLUMN ordering TO ordering_hash;
ALTER TABLE queue RENAME COLUMN tries TO attempt_count;
ALTER TABLE queue RENAME COLUMN size TO payload_size;

ALTER TABLE attempts RENAME COLUMN event TO event_seq;
ALTER TABLE attempts RENAME COLUMN destination TO destination_id;
ALTER TABLE attempts RENAME COLUMN revision TO destination_revision;

ALTER TABLE idempotency_records RENAME COLUMN tenant TO tenant_id;
ALTER TABLE idempotency_records RENAME COLUMN destination TO destination_id;
ALTER TABLE idempotency_records RENAME COLUMN hash TO key_hash;
ALTER TABLE idempotency_records RENAME COLUMN item TO seq;
ALTER TABLE idempotency_records RENAME COLUMN request TO request_hash;
ALTER TABLE idempotency_records RENAME COLUMN result TO response;

ALTER TABLE subject_references RENAME COLUMN tenant TO tenant_id;
ALTER TABLE subject_references RENAME COLUMN item TO seq;
ALTER TABLE subject_references RENAME COLUMN subject TO subject_hash;

ALTER TABLE suppressions RENAME COLUMN tenant TO tenant_id;
ALTER TABLE suppressions RENAME COLUMN name TO public_id;
ALTER TABLE suppressions RENAME COLUMN subject TO subject_hash;
ALTER TABLE suppressions RENAME COLUMN erase TO is_erasure;
ALTER TABLE suppressions RENAME COLUMN swept_tenant TO cursor_tenant_id;
ALTER TABLE suppressions RENAME COLUMN swept_item TO cursor_seq;
ALTER TABLE suppressions RENAME COLUMN events TO event_count;

ALTER TABLE novelty RENAME COLUMN tenant TO tenant_id;
ALTER TABLE novelty RENAME COLUMN event TO event_seq;
ALTER TABLE novelty RENAME COLUMN hash TO value_hash;

ALTER TABLE conditions RENAME COLUMN tenant TO tenant_id;
ALTER TABLE conditions RENAME COLUMN item TO seq;
ALTER TABLE conditions RENAME COLUMN name TO condition_key;
ALTER TABLE conditions RENAME COLUMN open TO is_open;
ALTER TABLE conditions RENAME COLUMN opening TO open_event_seq;
ALTER TABLE conditions RENAME COLUMN baseline TO is_baseline;
ALTER TABLE conditions RENAME COLUMN subjects TO subject_hashes;

ALTER TABLE condition_recipients RENAME COLUMN destination TO destination_id;
ALTER TABLE condition_recipients RENAME COLUMN opening TO open_event_seq;

ALTER TABLE replays RENAME COLUMN tenant TO tenant_id;
ALTER TABLE replays RENAME COLUMN destination TO destination_id;
ALTER TABLE replays RENAME COLUMN name TO public_id;
ALTER TABLE replays RENAME COLUMN done_seq TO cursor_seq;
ALTER TABLE replays RENAME COLUMN count TO delivery_count;

ALTER TABLE rollups RENAME COLUMN width TO bucket_width;
ALTER TABLE rollups RENAME COLUMN start TO bucket_start;
ALTER TABLE rollups RENAME COLUMN scope TO scope_id;
ALTER TABLE rollups RENAME COLUMN succeeded TO success_count;
ALTER TABLE rollups RENAME COLUMN failed TO failure_count;
ALTER TABLE rollups RENAME COLUMN duration TO total_duration;
