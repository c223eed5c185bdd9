ALTER TABLE events ADD COLUMN alias TEXT NOT NULL DEFAULT ''; -- the publisher's name for the event, from which its id is derived
ALTER TABLE events ADD COLUMN data_retention_hours INTEGER NOT NULL DEFAULT 0; -- 0: the data is kept as long as the event
CREATE INDEX events_by_data_retention ON events (data_retention_hours, seq) WHERE data_retention_hours <> 0;

ALTER TABLE attempts ADD COLUMN is_replay BOOLEAN NOT NULL DEFAULT FALSE; -- the first attempt after a replay

ALTER TABLE keys ADD COLUMN feature_flags TEXT NOT NULL DEFAULT ''; -- of a portal token, separated by spaces
