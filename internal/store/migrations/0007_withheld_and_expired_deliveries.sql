-- When the delivery failed as pause_expired, from which it is retained. Otherwise 0.
ALTER TABLE deliveries ADD COLUMN expired_at BIGINT NOT NULL DEFAULT 0;

-- A delivered event is hidden only while its suppression exists, so that a reversal makes it readable again.
UPDATE events SET is_suppressed = FALSE
WHERE seq IN (SELECT m.seq FROM suppressions p CROSS JOIN subject_references m
	WHERE NOT p.is_erasure AND m.subject_hash = p.subject_hash AND p.tenant_id IN (0, m.tenant_id))
AND EXISTS (SELECT 1 FROM deliveries d WHERE d.event_seq = events.seq AND length(d.reason) = 0)
AND is_suppressed;
