-- Only PostgreSQL has round trips to save.
SELECT 1;
