-- What the recipients of a tenant have been told, and when. The operator's row has the name of the operator tenant.
CREATE TABLE alert_email_states (
	tenant_name {{name}} PRIMARY KEY,
	state       TEXT NOT NULL -- JSON
);

-- A row is deleted when its email is sent or discarded.
CREATE TABLE email_queue (
	public_id     {{name}} PRIMARY KEY,
	tenant_name   {{name}} NOT NULL,
	recipient     TEXT NOT NULL,
	content       TEXT NOT NULL, -- JSON
	created_at    BIGINT NOT NULL,
	due_at        BIGINT NOT NULL,
	attempt_count BIGINT NOT NULL
);
CREATE INDEX email_queue_by_due_time ON email_queue (due_at);
CREATE INDEX email_queue_by_recipient ON email_queue (tenant_name, recipient, created_at);
