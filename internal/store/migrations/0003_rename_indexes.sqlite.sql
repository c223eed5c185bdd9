-- SQLite cannot rename an index.

DROP INDEX lanes_failing;
CREATE INDEX destination_state_failing ON destination_state (failing_since) WHERE failure_count > 0;

DROP INDEX repeats_by_destination;
CREATE INDEX idempotency_records_by_destination ON idempotency_records (destination_id, seq);

DROP INDEX mentions_by_subject;
CREATE INDEX subject_references_by_subject ON subject_references (subject_hash, tenant_id, seq);

DROP INDEX mentions_by_tenant;
CREATE INDEX subject_references_by_tenant ON subject_references (tenant_id);

DROP INDEX audiences_by_destination;
CREATE INDEX condition_recipients_by_destination ON condition_recipients (destination_id);
