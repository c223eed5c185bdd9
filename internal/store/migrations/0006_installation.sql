-- One row, which the first start after this migration inserts.
CREATE TABLE installation (
	id                 {{key}},
	database_identity  TEXT NOT NULL, -- of the PostgreSQL database at the last start; empty on SQLite
	is_dispatch_paused BOOLEAN NOT NULL,
	last_clock_time    BIGINT NOT NULL -- SQLite only: a recent reading of the server's clock
);
