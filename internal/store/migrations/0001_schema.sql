-- Times are microseconds since 1970; "none" is far below 0. An "id" is a domain.Row, and a "seq",
-- "event", "opening" or "item" a domain.Seq. Names are what users see as ids.
-- There are no foreign keys: every write holds its tenant's lock, and pruning deletes in order.

CREATE TABLE keyring (
	id      {{key}},
	wrapped {{bytes}} NOT NULL
);

CREATE TABLE nodes (
	id       {{key}},
	slot     BIGINT NOT NULL UNIQUE,
	seen_at  BIGINT NOT NULL,
	draining BOOLEAN NOT NULL
);

CREATE TABLE tenants (
	id               {{key}},
	name             {{name}} NOT NULL,
	deleted          BOOLEAN NOT NULL DEFAULT FALSE,
	version          BIGINT NOT NULL, -- changes with the tenant and with any of its destinations
	profile          TEXT NOT NULL,
	allowed_kinds    TEXT NOT NULL,
	max_destinations BIGINT NOT NULL, -- below 0: the server's limit
	pruned_through   BIGINT NOT NULL DEFAULT 0,
	created_at       BIGINT NOT NULL
);
CREATE UNIQUE INDEX tenants_by_name ON tenants (name) WHERE NOT deleted;
CREATE INDEX tenants_deleted ON tenants (id) WHERE deleted;

CREATE TABLE keys (
	hash        {{bytes}} PRIMARY KEY,
	name        {{name}} NOT NULL UNIQUE,
	purpose     TEXT NOT NULL,
	parent      TEXT NOT NULL, -- revoking a key ends the links and sessions that it made
	role        TEXT NOT NULL,
	tenant      {{name}} NOT NULL,
	description TEXT NOT NULL,
	expires_at  BIGINT NOT NULL,
	created_at  BIGINT NOT NULL
) {{clustered}};
CREATE INDEX keys_by_tenant ON keys (tenant, purpose, name);
CREATE INDEX keys_by_parent ON keys (parent);
CREATE INDEX keys_by_purpose ON keys (purpose, name);

CREATE TABLE destinations (
	id              {{key}},
	tenant          BIGINT NOT NULL,
	name            {{name}} NOT NULL,
	deleted         BOOLEAN NOT NULL,
	kind            TEXT NOT NULL,
	profile         TEXT NOT NULL,
	state           TEXT NOT NULL,
	disabled_reason TEXT NOT NULL,
	revision        BIGINT NOT NULL,
	created_at      BIGINT NOT NULL,
	updated_at      BIGINT NOT NULL,
	options         {{bytes}} NOT NULL,
	credentials     {{bytes}} NOT NULL -- sealed
);
CREATE INDEX destinations_by_tenant ON destinations (tenant, deleted, name);
CREATE INDEX destinations_deleted ON destinations (updated_at) WHERE deleted;
CREATE INDEX destinations_disabled ON destinations (id) WHERE state = 'disabled' AND NOT deleted;

CREATE TABLE lanes (
	destination   {{key}},
	owner         BIGINT NOT NULL,
	not_before    BIGINT NOT NULL,
	failing_since BIGINT NOT NULL,
	failures      BIGINT NOT NULL
);
CREATE INDEX lanes_failing ON lanes (failing_since) WHERE failures > 0;

-- Of an event's indexes only events_by_tenant is written at scattered places: each such index costs a page per event.
-- The columns go from wide to narrow, which saves PostgreSQL padding.
CREATE TABLE events (
	seq          {{key}},
	tenant       BIGINT NOT NULL,
	occurred_at  BIGINT NOT NULL,
	ordering     BIGINT NOT NULL,
	opening      BIGINT NOT NULL,
	class        SMALLINT NOT NULL,
	step         SMALLINT NOT NULL,
	sealed       BOOLEAN NOT NULL,
	withheld     BOOLEAN NOT NULL,
	name         {{name}} NOT NULL,
	type         {{name}} NOT NULL,
	condition_id TEXT NOT NULL,
	trace        TEXT NOT NULL,
	novelty      {{bytes}} NOT NULL,
	data         {{bytes}} NOT NULL -- empty once erased
);
-- Look-ups by name say tenant + 0 too, or a planner without statistics may walk events_by_tenant for each.
CREATE UNIQUE INDEX events_by_name ON events (name, (tenant + 0));
CREATE INDEX events_by_tenant ON events (tenant, seq);
CREATE INDEX events_by_type ON events (type, seq);
CREATE INDEX events_by_class ON events (class, seq) WHERE class <> 0;
-- Step 4 is condition.Closed.
CREATE INDEX events_closing ON events (opening) WHERE step = 4;
{{if postgres}}
-- Compressing a payload costs more than writing it.
ALTER TABLE events ALTER COLUMN data SET STORAGE EXTERNAL;
{{end}}

-- A delivery is pending while it is in the queue, failed if it has a reason, and otherwise succeeded.
-- So a success, the common case, never rewrites this row.
CREATE TABLE deliveries (
	event       BIGINT NOT NULL,
	destination BIGINT NOT NULL,
	reason      TEXT NOT NULL,
	dead        BOOLEAN NOT NULL, -- counts towards an account alert
	dismissed   BOOLEAN NOT NULL DEFAULT FALSE,
	PRIMARY KEY (event, destination)
) {{clustered}};
CREATE INDEX deliveries_by_destination ON deliveries (destination, event);
CREATE INDEX deliveries_failed ON deliveries (event, destination, reason) WHERE reason <> '';
CREATE INDEX deliveries_failed_by_destination ON deliveries (destination, event, reason) WHERE reason <> '';
CREATE INDEX deliveries_by_reason ON deliveries (reason, event, destination) WHERE reason <> '';
CREATE INDEX deliveries_dead ON deliveries (destination, dead) WHERE dead;

CREATE TABLE queue (
	event       BIGINT NOT NULL,
	destination BIGINT NOT NULL,
	due         BIGINT NOT NULL, -- a time, or one of the marks in queue.go
	ordering    BIGINT NOT NULL,
	generation  BIGINT NOT NULL,
	tries       BIGINT NOT NULL,
	size        BIGINT NOT NULL,
	PRIMARY KEY (event, destination)
) {{clustered}};
-- Every due is at least 0. The condition keeps a planner that believes the queue empty from finding one row through this index.
CREATE INDEX queue_by_due ON queue (destination, due, event, size) WHERE due >= 0;
CREATE INDEX queue_by_ordering ON queue (destination, ordering, due, event) WHERE ordering <> 0;
{{if postgres}}
ALTER TABLE queue SET (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_cost_delay = 0);
{{end}}

CREATE TABLE attempts (
	event       BIGINT NOT NULL,
	destination BIGINT NOT NULL,
	started_at  BIGINT NOT NULL,
	duration    BIGINT NOT NULL,
	revision    BIGINT NOT NULL, -- of the destination
	number      INTEGER NOT NULL,
	status      INTEGER NOT NULL,
	profile     TEXT NOT NULL,
	failure     TEXT NOT NULL,
	error       TEXT NOT NULL,
	location    {{bytes}} NOT NULL, -- sealed, as is the response
	response    {{bytes}} NOT NULL,
	PRIMARY KEY (event, destination, started_at)
) {{clustered}};

-- The first answers to requests with an idempotency key.
CREATE TABLE repeats (
	tenant      BIGINT NOT NULL,
	hash        {{bytes}} NOT NULL,
	item        BIGINT NOT NULL,
	destination BIGINT NOT NULL, -- if not 0, the row lasts as long as that destination
	request     {{bytes}} NOT NULL, -- a keyed digest
	result      {{bytes}} NOT NULL, -- sealed; empty once withdrawn
	PRIMARY KEY (tenant, hash)
) {{clustered}};
CREATE INDEX repeats_by_destination ON repeats (destination, item);

-- Which events, conditions and repeats reveal a subject. A subject is a keyed hash.
-- An event's mentions last as long as its rows in novelty, so that an erasure finds those too.
CREATE TABLE mentions (
	item    BIGINT NOT NULL,
	subject {{bytes}} NOT NULL,
	tenant  BIGINT NOT NULL,
	PRIMARY KEY (item, subject, tenant)
) {{clustered}};
CREATE INDEX mentions_by_subject ON mentions (subject, tenant, item);
CREATE INDEX mentions_by_tenant ON mentions (tenant);

CREATE TABLE suppressions (
	name         {{name}} PRIMARY KEY,
	tenant       BIGINT NOT NULL, -- 0: all
	subject      {{bytes}} NOT NULL,
	erase        BOOLEAN NOT NULL,
	note         TEXT NOT NULL,
	state        TEXT NOT NULL,
	swept_tenant BIGINT NOT NULL,
	swept_item   BIGINT NOT NULL,
	events       BIGINT NOT NULL,
	created_at   BIGINT NOT NULL
) {{clustered}};
CREATE UNIQUE INDEX suppressions_by_subject ON suppressions (subject, tenant);
CREATE INDEX suppressions_by_tenant ON suppressions (tenant, name);
CREATE INDEX suppressions_running ON suppressions (name) WHERE state = 'running';

-- The events of each novelty value, by keyed hash. The first one's row outlasts it; if that is erased, the next is first.
CREATE TABLE novelty (
	tenant BIGINT NOT NULL,
	hash   {{bytes}} NOT NULL,
	event  BIGINT NOT NULL,
	PRIMARY KEY (tenant, hash, event)
) {{clustered}};
CREATE INDEX novelty_by_event ON novelty (event);

CREATE TABLE conditions (
	item         {{key}},
	tenant       BIGINT NOT NULL,
	kind         {{name}} NOT NULL,
	name         {{name}} NOT NULL,
	open         BOOLEAN NOT NULL,
	condition_id TEXT NOT NULL,
	opening      BIGINT NOT NULL,
	event_id     TEXT NOT NULL,
	type         TEXT NOT NULL,
	baseline     BOOLEAN NOT NULL,
	opened_at    BIGINT NOT NULL,
	reported_at  BIGINT NOT NULL,
	emitted_at   BIGINT NOT NULL,
	expires_at   BIGINT NOT NULL,
	remind_at    BIGINT NOT NULL,
	due_at       BIGINT NOT NULL,
	saved_at     BIGINT NOT NULL,
	subjects     {{bytes}} NOT NULL,
	data         {{bytes}} NOT NULL -- sealed if it has subjects
);
CREATE UNIQUE INDEX conditions_by_name ON conditions (tenant, kind, name);
CREATE INDEX conditions_open ON conditions (kind, item) WHERE open;
CREATE INDEX conditions_open_by_tenant ON conditions (tenant, kind, item) WHERE open;
CREATE INDEX conditions_due ON conditions (kind, due_at) WHERE due_at > 0;
CREATE INDEX conditions_closed ON conditions (saved_at) WHERE NOT open;

-- The destinations that heard of an opening, and so must hear of its close. It outlasts the opening's events.
CREATE TABLE audiences (
	opening     BIGINT NOT NULL,
	destination BIGINT NOT NULL,
	PRIMARY KEY (opening, destination)
) {{clustered}};
CREATE INDEX audiences_by_destination ON audiences (destination);

CREATE TABLE replays (
	name        {{name}} PRIMARY KEY,
	tenant      BIGINT NOT NULL, -- 0: all
	destination BIGINT NOT NULL,
	request     {{bytes}} NOT NULL,
	state       TEXT NOT NULL,
	first_seq   BIGINT NOT NULL,
	done_seq    BIGINT NOT NULL,
	count       BIGINT NOT NULL,
	created_at  BIGINT NOT NULL
) {{clustered}};
CREATE INDEX replays_by_tenant ON replays (tenant, name);
CREATE INDEX replays_running ON replays (name) WHERE state = 'running';

CREATE TABLE rollups (
	width     BIGINT NOT NULL,
	start     BIGINT NOT NULL,
	scope     BIGINT NOT NULL, -- a destination, a tenant, or 0 for all
	succeeded BIGINT NOT NULL,
	failed    BIGINT NOT NULL,
	duration  BIGINT NOT NULL,
	PRIMARY KEY (width, start, scope)
) {{clustered}};
CREATE INDEX rollups_by_scope ON rollups (scope) WHERE scope > 0;
