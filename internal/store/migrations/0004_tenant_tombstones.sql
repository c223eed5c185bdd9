-- The name of a deleted tenant, until a tenant with that name is created explicitly. Its erasures keep tenant_id until then.
CREATE TABLE tenant_tombstones (
	tenant_id {{key}},
	name      {{name}} NOT NULL UNIQUE
);

INSERT INTO tenant_tombstones (tenant_id, name)
SELECT max(id), name FROM tenants WHERE is_deleted AND name NOT IN (SELECT name FROM tenants WHERE NOT is_deleted) GROUP BY name;
