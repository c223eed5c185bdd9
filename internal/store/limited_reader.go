package store

import (
	"context"
	"encoding/json"

	"github.com/tidings/tidings/internal/store/sqldb"
)

// A StatementLimiter calls run when the statement may start, or returns an error.
// run returns the size of the text and blob columns that were scanned.
type StatementLimiter func(run func() (byteCount int, err error)) error

// NewLimitedReader is NewReader with each statement passed through limitStatement.
func (s *Store) NewLimitedReader(ctx context.Context, limitStatement StatementLimiter) Reader {
	reader := s.NewReader(ctx)
	send := reader.send
	reader.send = func(statement sqldb.Statement) error {
		return limitStatement(func() (int, error) {
			var counter countingScanner
			if scanRow := statement.ScanRow; scanRow != nil {
				statement.ScanRow = func(row sqldb.Row) error {
					counter.row = row
					return scanRow(sqldb.Row{Source: &counter})
				}
			}
			err := send(statement)
			return counter.byteCount, err
		})
	}
	return reader
}

// GetConnectionCounts returns how many reads and how many transactions of requests can run at once.
func (s *Store) GetConnectionCounts() (readerCount, writerCount int) {
	return s.db.GetPoolSize(sqldb.ReadPool), s.db.GetPoolSize(sqldb.WritePool)
}

type countingScanner struct {
	row       sqldb.Row
	byteCount int
}

func (c *countingScanner) Scan(targets ...any) error {
	err := c.row.Source.Scan(targets...)
	for _, target := range targets {
		switch value := target.(type) {
		case *[]byte:
			c.byteCount += len(*value)
		case *json.RawMessage:
			c.byteCount += len(*value)
		case *string:
			c.byteCount += len(*value)
		}
	}
	return err
}
