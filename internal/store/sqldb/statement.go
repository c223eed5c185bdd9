package sqldb

import (
	"fmt"
	"reflect"
	"time"
)

// Args are the arguments of one execution. See ToDriverValue for the accepted types.
type Args []any

// A Statement is a query and the arguments of each of its executions.
type Statement struct {
	Query
	ArgRows []Args
	// ScanRow, if not nil, is called for each result row. It must not use the database.
	ScanRow func(Row) error
	// ForcesIndexPlan makes PostgreSQL join tables in the order written and use only index scans, as SQLite does.
	// Within a transaction it also applies to all later statements.
	ForcesIndexPlan bool
}

// NewStatement returns a statement that is executed once.
func NewStatement(sql string, arguments ...any) Statement {
	return Statement{SQL: sql, ArgRows: []Args{arguments}}
}

// ToDriverValue converts an argument to int64, string, []byte or bool, the only stored types. Nothing is stored as NULL.
func ToDriverValue(value any) any {
	switch v := value.(type) {
	case int64, string, bool:
		return value
	case []byte:
		if v == nil {
			return []byte{}
		}
		return value
	case time.Time:
		return v.UnixMicro()
	case time.Duration:
		return v.Microseconds()
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return v.Int()
	case v.Kind() == reflect.String:
		return v.String()
	default:
		panic(fmt.Sprintf("sqldb: unsupported argument type %T", value))
	}
}

// A Row is one row of a result.
type Row struct {
	Source interface{ Scan(targets ...any) error }
}

// Scan copies the columns into targets. Times and durations are read from microseconds.
func (r Row) Scan(targets ...any) error {
	for i, target := range targets {
		switch t := target.(type) {
		case *time.Time:
			targets[i] = microsecondScanner(func(n int64) { *t = time.UnixMicro(n).UTC() })
		case *time.Duration:
			targets[i] = microsecondScanner(func(n int64) { *t = time.Duration(n) * time.Microsecond })
		}
	}
	return r.Source.Scan(targets...)
}

type microsecondScanner func(int64)

func (setTarget microsecondScanner) Scan(value any) error {
	microseconds, ok := value.(int64)
	if !ok {
		return fmt.Errorf("time column has type %T, expected int64", value)
	}
	setTarget(microseconds)
	return nil
}
