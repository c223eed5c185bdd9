package postgres

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/pgprimary"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// SQLSTATE classes and codes.
const (
	operatorInterventionClass = "57"
	internalErrorClass        = "XX" // includes data_corrupted and index_corrupted
	queryCancelledCode        = "57014"
	undefinedFileCode         = "58P01"
	duplicateTableCode        = "42P07" // also for an index, a view or a sequence
	duplicateObjectCode       = "42710"
)

// Unsupported feature, cardinality, data, constraint, syntax and program limit errors: a retry would fail again.
var statementErrorClasses = []string{"0A", "21", "22", "23", "42", "54"}

// PostgreSQL reports a write that exceeds a quota or a file size limit as an internal error of one of these routines.
var fileWriteRoutines = []string{"mdextend", "mdzeroextend", "mdwrite", "mdwritev"}

// classifyError marks err as transient unless the statement, or a row that it accessed, caused it.
func (db *Database) classifyError(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	serverError, isFromServer := errors.AsType[*pgconn.PgError](err)
	if isFromServer && slices.Contains(statementErrorClasses, serverError.Code[:2]) {
		return err
	}
	if isFromServer && isCorruptionError(serverError) {
		return domain.WrapCorrupt(err)
	}
	isConnectionLost := !isFromServer || (serverError.Code[:2] == operatorInterventionClass && serverError.Code != queryCancelledCode)
	if isConnectionLost && ctx.Err() == nil {
		db.resetPools() // the cause has most likely broken the idle connections too
	}
	if pgprimary.IsReadOnlyError(err) {
		db.resetPools()
		if stopListener := db.stopListener.Load(); stopListener != nil {
			(*stopListener)(err)
		}
	}
	return sqldb.WrapUnavailable(err)
}

// isCorruptionError excludes failed writes and the severities that end the connection, which are not specific to a row.
func isCorruptionError(err *pgconn.PgError) bool {
	return err.SeverityUnlocalized == "ERROR" && !slices.Contains(fileWriteRoutines, err.Routine) &&
		(err.Code[:2] == internalErrorClass || err.Code == undefinedFileCode)
}

// IsNameConflict reports whether err means that an object with the name of a new table or index exists.
func IsNameConflict(err error) bool {
	serverError, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (serverError.Code == duplicateTableCode || serverError.Code == duplicateObjectCode)
}

func (db *Database) resetPools() {
	for _, pool := range db.pools {
		pool.Reset()
	}
}
