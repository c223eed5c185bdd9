-- Empty unless the tenant has a broker destination. Encrypted like the data.
ALTER TABLE events ADD COLUMN ordering_key {{bytes}} NOT NULL DEFAULT '';
