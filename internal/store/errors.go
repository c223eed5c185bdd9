package store

import (
	"errors"

	"github.com/tidings/tidings/internal/store/sqldb"
)

// ErrUnavailable marks a transient failure: the database is unreachable or full, or the server is overloaded.
var ErrUnavailable = sqldb.ErrUnavailable

// A NotFoundError means that a requested row does not exist.
type NotFoundError struct {
	Resource string // such as "destination"
}

func (e *NotFoundError) Error() string { return "no such " + e.Resource }

// IsNotFound reports whether err is a *NotFoundError.
func IsNotFound(err error) bool {
	_, ok := errors.AsType[*NotFoundError](err)
	return ok
}
