-- The profiles and destination kinds that a node has, one on each line.
ALTER TABLE nodes ADD COLUMN capabilities TEXT NOT NULL DEFAULT '';
