package postgres

import "github.com/tidings/tidings/internal/store/sqldb"

// GetPoolSize implements sqldb.Database.
func (db *Database) GetPoolSize(pool sqldb.Pool) int { return int(db.pools[pool].Config().MaxConns) }
