package postgres

import (
	"context"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidings/tidings/internal/store/sqldb"
)

var binaryResults = []int16{pgx.BinaryFormatCode}

// A pipeline sends statements in one round trip. It declares the parameter types itself,
// so that it needs no round trip to prepare a statement, and no type is inferred as something narrower.
type pipeline struct {
	conn     *pgx.Conn
	pipeline *pgconn.Pipeline
	cache    *statementCache // nil if statements are unnamed
	builder  pgx.ExtendedQueryBuilder

	requests []request
	// preparing holds the statements that this pipeline prepares. They enter the cache once the server confirms them.
	preparing map[statementKey]string
	scanErr   error
}

// A request is a queued message whose result is yet to be read: an execution, or else the preparation of key.
type request struct {
	scanRow func(sqldb.Row) error
	key     statementKey
}

// A statementKey includes the planner mode, because the server caches one plan for each prepared statement.
type statementKey struct {
	sql             string
	forcesIndexPlan bool
}

// A statementCache holds the names of one connection's prepared statements.
type statementCache struct {
	names      map[statementKey]string
	lastNumber int
}

func startPipeline(ctx context.Context, conn *pgx.Conn, usesNamedStatements bool) *pipeline {
	p := &pipeline{conn: conn, pipeline: conn.PgConn().StartPipeline(ctx)}
	if usesNamedStatements {
		p.cache = getStatementCache(conn.PgConn())
	}
	return p
}

func getStatementCache(conn *pgconn.PgConn) *statementCache {
	const key = "statementCache"
	cache, ok := conn.CustomData()[key].(*statementCache)
	if !ok {
		cache = &statementCache{names: map[statementKey]string{}}
		conn.CustomData()[key] = cache
	}
	return cache
}

func (p *pipeline) queueStatement(statement sqldb.Statement) {
	sql, argRows := statement.SQL, statement.ArgRows
	for _, arguments := range argRows {
		for i, argument := range arguments {
			arguments[i] = sqldb.ToDriverValue(argument)
		}
	}
	if len(argRows) > 1 && statement.ArraySQL != "" {
		sql, argRows = statement.ArraySQL, []sqldb.Args{transposeToArrays(argRows)}
	}
	description := pgconn.StatementDescription{ParamOIDs: listTypeOIDs(argRows[0])}
	name := p.prepareStatement(statementKey{sql, statement.ForcesIndexPlan}, description.ParamOIDs)
	for _, arguments := range argRows {
		if err := p.builder.Build(p.conn.TypeMap(), &description, arguments); err != nil {
			panic(fmt.Sprintf("postgres: argument types differ between rows of %q: %v", sql, err))
		}
		if name == "" {
			p.pipeline.SendQueryParams(sql, p.builder.ParamValues, description.ParamOIDs, p.builder.ParamFormats, binaryResults)
		} else {
			p.pipeline.SendQueryPrepared(name, p.builder.ParamValues, p.builder.ParamFormats, binaryResults)
		}
		p.requests = append(p.requests, request{scanRow: statement.ScanRow})
	}
}

// prepareStatement returns the name of a prepared statement, or "" if statements are unnamed.
func (p *pipeline) prepareStatement(key statementKey, typeOIDs []uint32) string {
	if p.cache == nil {
		return ""
	}
	if name, ok := p.cache.names[key]; ok {
		return name
	}
	if name, ok := p.preparing[key]; ok {
		return name
	}
	if p.preparing == nil {
		p.preparing = map[statementKey]string{}
	}
	p.cache.lastNumber++
	name := "tidings_" + strconv.Itoa(p.cache.lastNumber)
	p.preparing[key] = name
	p.pipeline.SendPrepare(name, key.sql, typeOIDs)
	p.requests = append(p.requests, request{key: key})
	return name
}

// readResults sends the queued statements, and returns the first error of the server or the connection.
func (p *pipeline) readResults() error {
	err := p.pipeline.Sync()
	for i := 0; err == nil && i < len(p.requests); i++ {
		err = p.readResult(p.requests[i])
	}
	if closeErr := p.pipeline.Close(); err == nil {
		return closeErr
	}
	return err
}

func (p *pipeline) readResult(r request) error {
	result, err := p.pipeline.GetResults()
	if err != nil {
		return err
	}
	reader, isExecution := result.(*pgconn.ResultReader)
	if !isExecution {
		p.cache.names[r.key] = p.preparing[r.key]
		return nil
	}
	if r.scanRow != nil {
		rows := pgx.RowsFromResultReader(p.conn.TypeMap(), reader)
		for p.scanErr == nil && rows.Next() {
			p.scanErr = r.scanRow(sqldb.Row{Source: rows})
		}
	}
	_, err = reader.Close()
	return err
}
