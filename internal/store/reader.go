package store

import (
	"context"

	"github.com/tidings/tidings/internal/store/sqldb"
)

// A Reader runs queries, either on the latest committed state or within a transaction.
type Reader struct {
	store           *Store
	send            func(sqldb.Statement) error
	forcesIndexPlan bool
}

// NewReader returns a Reader whose every statement sees all earlier commits.
func (s *Store) NewReader(ctx context.Context) Reader { return s.newPoolReader(ctx, sqldb.ReadPool) }

// NewEngineReader is NewReader for dispatch: it never waits for a connection behind API requests.
func (s *Store) NewEngineReader(ctx context.Context) Reader {
	return s.newPoolReader(ctx, sqldb.EnginePool).withIndexPlan()
}

func (s *Store) newPoolReader(ctx context.Context, pool sqldb.Pool) Reader {
	return Reader{store: s, send: func(statement sqldb.Statement) error {
		ctx, cancel := context.WithTimeout(ctx, sqldb.Timeout)
		defer cancel()
		return s.db.RunRead(ctx, pool, statement)
	}}
}

// withIndexPlan is for queries that are frequent, or whose cost is bounded only if they walk a particular index.
func (r Reader) withIndexPlan() Reader {
	r.forcesIndexPlan = true
	return r
}

// queryBulk runs query for each row of arguments, in order.
func (r Reader) queryBulk(query sqldb.Query, argRows []sqldb.Args, scanRow func(sqldb.Row) error) error {
	if len(argRows) == 0 {
		return nil
	}
	return r.send(sqldb.Statement{Query: query, ArgRows: argRows, ScanRow: scanRow, ForcesIndexPlan: r.forcesIndexPlan})
}

func (r Reader) queryRows(sql string, arguments sqldb.Args, scanRow func(sqldb.Row) error) error {
	return r.queryBulk(sqldb.Query{SQL: sql}, []sqldb.Args{arguments}, scanRow)
}

// queryRow scans the only row of a query into targets, and reports whether there was one.
func (r Reader) queryRow(sql string, arguments sqldb.Args, targets ...any) (isFound bool, err error) {
	err = r.queryRows(sql, arguments, func(row sqldb.Row) error {
		isFound = true
		return row.Scan(targets...)
	})
	return isFound, err
}

// collectRows returns the result of scanItem for each row of a query.
func collectRows[T any](r Reader, sql string, arguments sqldb.Args, scanItem func(sqldb.Row) (T, error)) (items []T, err error) {
	err = r.queryRows(sql, arguments, appendEachRow(&items, scanItem))
	return items, err
}

// requireOneRow returns the first row of a query, or a *NotFoundError for resource.
func requireOneRow[T any](r Reader, resource, sql string, arguments sqldb.Args, scanItem func(sqldb.Row) (T, error)) (item T, _ error) {
	items, err := collectRows(r, sql, arguments, scanItem)
	if err != nil {
		return item, err
	}
	if len(items) == 0 {
		return item, &NotFoundError{resource}
	}
	return items[0], nil
}

// appendEachRow returns a row callback that appends the result of scanItem to items.
func appendEachRow[T any](items *[]T, scanItem func(sqldb.Row) (T, error)) func(sqldb.Row) error {
	return func(row sqldb.Row) error {
		item, err := scanItem(row)
		*items = append(*items, item)
		return err
	}
}

// scanValue scans a row that has one column.
func scanValue[T any](row sqldb.Row) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}

// buildArgRows returns one row of arguments for each item.
func buildArgRows[T any](items []T, buildArgs func(T) sqldb.Args) []sqldb.Args {
	argRows := make([]sqldb.Args, len(items))
	for i, item := range items {
		argRows[i] = buildArgs(item)
	}
	return argRows
}

// buildSingleArgRows makes each item the only argument of a row.
func buildSingleArgRows[T any](items []T) []sqldb.Args {
	return buildArgRows(items, func(item T) sqldb.Args { return sqldb.Args{item} })
}
