-- Messages that a source acknowledged and that could not become events. seq encodes the time.
CREATE TABLE invalid_messages (
	seq         {{key}},
	public_id   {{name}} NOT NULL UNIQUE, -- the same for every delivery of a message
	source      {{name}} NOT NULL,
	tenant_name {{name}} NOT NULL, -- empty if it is unknown
	summary     {{bytes}} NOT NULL, -- encrypted JSON
	content     {{bytes}} NOT NULL -- encrypted JSON: the headers and the body
);
CREATE INDEX invalid_messages_by_source ON invalid_messages (source, seq);
CREATE INDEX invalid_messages_by_tenant ON invalid_messages (tenant_name, seq);
