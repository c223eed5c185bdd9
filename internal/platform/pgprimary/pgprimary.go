// Package pgprimary keeps PostgreSQL connections on the writable server across a failover.
package pgprimary

import (
	"errors"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

const readOnlyTransactionCode = "25006"

// RequireWritableServer makes target_session_attrs default to read-write in config, which was parsed from url.
func RequireWritableServer(config *pgconn.Config, url string) {
	// The parser does not distinguish an explicit "any" from no value.
	isSet := config.ValidateConnect != nil || strings.Contains(url, "target_session_attrs") || os.Getenv("PGTARGETSESSIONATTRS") != ""
	if !isSet {
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
}

// IsReadOnlyError reports whether a server rejected a write because it is read-only. A new connection may reach the new primary.
func IsReadOnlyError(err error) bool {
	serverError, ok := errors.AsType[*pgconn.PgError](err)
	return ok && serverError.Code == readOnlyTransactionCode
}
