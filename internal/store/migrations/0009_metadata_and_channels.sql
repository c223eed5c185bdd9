-- An alias is a second unique name, or empty.
ALTER TABLE tenants ADD COLUMN alias {{name}} NOT NULL DEFAULT '';
ALTER TABLE tenants ADD COLUMN details TEXT NOT NULL DEFAULT '{}'; -- JSON: the display name, metadata and alert emails
ALTER TABLE tenants ADD COLUMN search_text TEXT NOT NULL DEFAULT ''; -- the alias, display name and metadata values, in lower case
ALTER TABLE tenants ADD COLUMN updated_at BIGINT NOT NULL DEFAULT 0;
UPDATE tenants SET updated_at = created_at;
CREATE UNIQUE INDEX tenants_by_alias ON tenants (alias) WHERE alias <> '' AND NOT is_deleted;

ALTER TABLE destinations ADD COLUMN alias {{name}} NOT NULL DEFAULT '';
CREATE UNIQUE INDEX destinations_by_alias ON destinations (alias, tenant_id) WHERE alias <> '';

ALTER TABLE events ADD COLUMN channels TEXT NOT NULL DEFAULT ''; -- a domain.ChannelSet
