-- Only PostgreSQL keeps the index entries of deleted rows.
SELECT 1;
