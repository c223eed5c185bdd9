package pgtest

import "testing"

// RunOnEachDatabase runs test twice: with an empty url, which selects SQLite, and with that of a new PostgreSQL database.
func RunOnEachDatabase(t *testing.T, test func(t *testing.T, url string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, "") })
	t.Run("postgres", func(t *testing.T) { test(t, CreateDatabase(t)) })
}
