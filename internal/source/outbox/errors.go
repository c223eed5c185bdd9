package outbox

import (
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
)

// errPublish wraps a transient error of the publisher, to distinguish it from errors of the outbox database.
var errPublish = errors.New("publish")

const (
	sqlStateUndefinedTable        = "42P01"
	sqlStateUndefinedColumn       = "42703"
	sqlStateInsufficientPrivilege = "42501"
)

// describeError returns the log message for a failed batch.
func describeError(err error) string {
	if errors.Is(err, errPublish) {
		return "outbox rows cannot be stored now: they remain in the outbox and will be retried"
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch pgErr.Code {
		case sqlStateUndefinedTable:
			return "an outbox table is missing: run the SQL that `tidings outbox schema` prints in the application's database"
		case sqlStateUndefinedColumn:
			return "an outbox table lacks a column: compare it with the output of `tidings outbox schema`"
		case sqlStateInsufficientPrivilege:
			return "the outbox user lacks a privilege: grant SELECT, UPDATE and DELETE on tidings_outbox, and those and INSERT on tidings_outbox_lease"
		}
	}
	return "the outbox database is unavailable: check the database and the --outbox URL"
}

func wrapError(operation string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", operation, err)
}
