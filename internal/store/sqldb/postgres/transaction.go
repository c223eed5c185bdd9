package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tidings/tidings/internal/store/sqldb"
)

const (
	rollbackTimeout = time.Second
	idleStatus      = 'I' // no transaction is open
)

type transaction struct {
	db   *Database
	conn *pgxpool.Conn
	// preamble is sent before the first statements, in the same round trip.
	preamble        []sqldb.Statement
	forcesIndexPlan bool
}

func (tx *transaction) RunStatements(ctx context.Context, statements []sqldb.Statement) error {
	p := startPipeline(ctx, tx.conn.Conn(), tx.db.usesNamedStatements)
	for _, statement := range tx.preamble {
		p.queueStatement(statement)
	}
	tx.preamble = nil
	for _, statement := range statements {
		if statement.ForcesIndexPlan && !tx.forcesIndexPlan {
			p.queueStatement(sqldb.NewStatement(indexPlanSettings))
			tx.forcesIndexPlan = true
		}
		statement.ForcesIndexPlan = tx.forcesIndexPlan
		p.queueStatement(statement)
	}
	err := p.readResults()
	if err := checkReplication(tx.conn.Conn().PgConn()); err != nil {
		return err
	}
	if p.scanErr != nil {
		return p.scanErr
	}
	return tx.db.classifyError(ctx, err)
}

func (tx *transaction) RunScript(ctx context.Context, script string) error {
	if err := tx.RunStatements(ctx, nil); err != nil {
		return err
	}
	return tx.db.classifyError(ctx, tx.conn.Conn().PgConn().Exec(ctx, script).Close())
}

func (tx *transaction) Close() {
	if conn := tx.conn.Conn().PgConn(); conn.TxStatus() != idleStatus {
		ctx, cancel := context.WithTimeout(context.Background(), rollbackTimeout)
		defer cancel()
		_ = conn.Exec(ctx, `ROLLBACK`).Close() // if it fails, the pool closes the connection
	}
	tx.conn.Release()
}
