-- Entries are never updated, and outlive their tenant. seq encodes the time.
CREATE TABLE audit_log (
	seq         {{key}},
	actor       {{name}} NOT NULL,
	actor_name  TEXT NOT NULL,
	role        TEXT NOT NULL,
	address     TEXT NOT NULL,
	action      {{name}} NOT NULL,
	tenant_name {{name}} NOT NULL,
	tenant_id   BIGINT NOT NULL, -- tells tenants with the same name apart; 0 for none
	target      {{name}} NOT NULL,
	fields      TEXT NOT NULL, -- names, separated by spaces
	detail      TEXT NOT NULL
);
CREATE INDEX audit_log_by_target ON audit_log (target, seq);
CREATE INDEX audit_log_by_tenant ON audit_log (tenant_name, seq);
CREATE INDEX audit_log_by_action ON audit_log (action, seq);
CREATE INDEX audit_log_by_actor ON audit_log (actor, seq);

-- The actor that a link or session appears as in the audit log. Empty for an API key.
ALTER TABLE keys ADD COLUMN actor TEXT NOT NULL DEFAULT '';
-- The role of the key or user that a link or session derives from. Empty for an API key.
ALTER TABLE keys ADD COLUMN issuer_role TEXT NOT NULL DEFAULT '';
