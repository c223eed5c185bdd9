package sqlite

import "github.com/tidings/tidings/internal/store/sqldb"

// GetPoolSize implements sqldb.Database. All transactions share one connection.
func (*Database) GetPoolSize(pool sqldb.Pool) int {
	if pool == sqldb.ReadPool {
		return generalReaderCount
	}
	return 1
}
