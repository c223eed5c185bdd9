-- The response column starts with this many bytes of headers, so that one ciphertext and one erasure cover both.
ALTER TABLE attempts ADD COLUMN response_header_size INTEGER NOT NULL DEFAULT 0;

ALTER TABLE rollups ADD COLUMN duration_histogram {{bytes}} NOT NULL DEFAULT '';
ALTER TABLE rollups DROP COLUMN total_duration;
