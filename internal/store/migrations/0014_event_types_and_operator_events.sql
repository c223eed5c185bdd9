-- The event types that are managed at run time. A deleted type keeps its row, so that other nodes see the deletion.
CREATE TABLE event_types (
	name       {{name}} PRIMARY KEY,
	version    BIGINT NOT NULL UNIQUE, -- greater than that of every earlier change to any type
	definition {{bytes}} NOT NULL -- JSON; empty once deleted
);

-- Changes that are yet to be published to the operator's tenant.
CREATE TABLE operator_events (
	seq               {{key}},
	type              TEXT NOT NULL,
	destination_id    BIGINT NOT NULL,
	destination_alias TEXT NOT NULL,
	event_seq         BIGINT NOT NULL -- 0 unless it is about a delivery
);
