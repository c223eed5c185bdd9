ALTER INDEX lanes_failing RENAME TO destination_state_failing;
ALTER INDEX repeats_by_destination RENAME TO idempotency_records_by_destination;
ALTER INDEX mentions_by_subject RENAME TO subject_references_by_subject;
ALTER INDEX mentions_by_tenant RENAME TO subject_references_by_tenant;
ALTER INDEX audiences_by_destination RENAME TO condition_recipients_by_destination;

ALTER INDEX lanes_pkey RENAME TO destination_state_pkey;
ALTER INDEX repeats_pkey RENAME TO idempotency_records_pkey;
ALTER INDEX mentions_pkey RENAME TO subject_references_pkey;
ALTER INDEX audiences_pkey RENAME TO condition_recipients_pkey;
