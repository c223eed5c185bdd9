-- Aborts a transaction that was sent in one round trip on the basis of cached state. See assumptions.go.
CREATE FUNCTION reject_stale_assumption(assumption TEXT) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	RAISE check_violation USING MESSAGE = 'Tidings will retry this transaction, which assumed: ' || assumption;
END
$$;
