-- The deliveries that a range replay has queued, until their outcome is counted in its row.
CREATE TABLE replay_deliveries (
	replay_id      {{name}} NOT NULL,
	event_seq      BIGINT NOT NULL,
	destination_id BIGINT NOT NULL,
	PRIMARY KEY (replay_id, event_seq, destination_id)
) {{clustered}};

ALTER TABLE replays ADD COLUMN pending_count BIGINT NOT NULL DEFAULT 0;
ALTER TABLE replays ADD COLUMN success_count BIGINT NOT NULL DEFAULT 0;
ALTER TABLE replays ADD COLUMN failure_count BIGINT NOT NULL DEFAULT 0;
CREATE INDEX replays_pending ON replays (public_id) WHERE pending_count > 0;

ALTER TABLE replays ADD COLUMN is_dry_run BOOLEAN NOT NULL DEFAULT FALSE;
{{if postgres}}
UPDATE replays SET is_dry_run = TRUE WHERE encode(request, 'escape') LIKE '%"dryRun":true%';
{{else}}
UPDATE replays SET is_dry_run = TRUE WHERE CAST(request AS TEXT) LIKE '%"dryRun":true%';
{{end}}

-- Dead letters are listed in event order, however many dismissed deliveries lie between them.
DROP INDEX deliveries_dead;
CREATE INDEX deliveries_dead_by_destination ON deliveries (destination_id, event_seq, is_dead_letter) WHERE is_dead_letter;
CREATE INDEX deliveries_dead ON deliveries (event_seq, destination_id, is_dead_letter) WHERE is_dead_letter;
