package store

import "time"

// IsDispatchPaused reports whether dispatch is paused on every node.
func (r Reader) IsDispatchPaused() (isPaused bool, err error) {
	_, err = r.queryRow(`SELECT is_dispatch_paused FROM installation WHERE id = 1`, nil, &isPaused)
	return isPaused, err
}

// SetDispatchPaused pauses or resumes dispatch on every node.
func (tx *Tx) SetDispatchPaused(isPaused bool) {
	tx.bufferWrite(`UPDATE installation SET is_dispatch_paused = $1 WHERE id = 1`, isPaused)
}

// GetLastClockTime returns the time that SaveClockTime stored last, or the zero time.
func (r Reader) GetLastClockTime() (lastTime time.Time, err error) {
	_, err = r.queryRow(`SELECT last_clock_time FROM installation WHERE id = 1`, nil, &lastTime)
	return lastTime, err
}

// SaveClockTime stores the current time, so that the next start can detect a clock step.
func (tx *Tx) SaveClockTime() {
	tx.bufferWrite(`UPDATE installation SET last_clock_time = $1 WHERE id = 1`, tx.store.GetTime())
}

// AdvanceTimers makes future retries, receivers' pauses and reminders due earlier by duration, after the clock
// was set back by that much. It takes no tenant's lock, and so is only for SQLite.
func (tx *Tx) AdvanceTimers(duration time.Duration) {
	now := tx.store.GetTime()
	tx.bufferWrite(`UPDATE queue SET due_at = CASE WHEN due_at - $2 > $1 THEN due_at - $2 ELSE $1 END WHERE due_at > $1 AND due_at < $3`,
		now, duration, dueBlocked)
	tx.bufferWrite(`UPDATE destination_state SET not_before = not_before - $2 WHERE not_before > $1`, now, duration)
	// expires_at is unchanged, because the caller gave it as an absolute time.
	tx.bufferWrite(`UPDATE conditions SET remind_at = remind_at - $2, due_at = CASE WHEN remind_at - $2 < due_at THEN remind_at - $2 ELSE due_at END
		WHERE is_open AND remind_at > $1 AND remind_at > $2`, now, duration)
}
