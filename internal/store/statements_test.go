package store

import (
	"context"
	"fmt"
	"go/scanner"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/store/sqldb"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

// A recordingDatabase records the first execution of each statement.
type recordingDatabase struct {
	sqldb.Database
	statements map[string]recordedStatement
}

type recordedStatement struct {
	sqldb.Statement
	pool sqldb.Pool
}

type recordingTransaction struct {
	sqldb.Transaction
	db   *recordingDatabase
	pool sqldb.Pool
}

func (db *recordingDatabase) recordStatements(pool sqldb.Pool, statements ...sqldb.Statement) {
	for _, statement := range statements {
		if _, isRecorded := db.statements[statement.SQL]; !isRecorded {
			db.statements[statement.SQL] = recordedStatement{statement, pool}
		}
	}
}

func (db *recordingDatabase) RunRead(ctx context.Context, pool sqldb.Pool, statement sqldb.Statement) error {
	db.recordStatements(pool, statement)
	return db.Database.RunRead(ctx, pool, statement)
}

func (db *recordingDatabase) BeginTransaction(ctx context.Context, pool sqldb.Pool, clientName string) (sqldb.Transaction, error) {
	tx, err := db.Database.BeginTransaction(ctx, pool, clientName)
	return recordingTransaction{tx, db, pool}, err
}

func (tx recordingTransaction) RunStatements(ctx context.Context, statements []sqldb.Statement) error {
	tx.db.recordStatements(tx.pool, statements...)
	return tx.Transaction.RunStatements(ctx, statements)
}

// recordScenario runs the scenario on a new store, and returns its statements by their SQL.
func recordScenario(t *testing.T, url string) map[string]recordedStatement {
	s := openTestStore(t, url)
	db := &recordingDatabase{s.db, map[string]recordedStatement{}}
	s.db = db
	newScenario(t, s, "acme").runAllStatements()
	if s.IsMultiNode() {
		newScenario(t, s, "floors").runFloorStatements()
	}
	return db.statements
}

// listSQLFragments returns the raw string literals of a source file, except JSON tags, split at the placeholders of queryBuilder.
func listSQLFragments(t *testing.T, path string) (fragments []string) {
	source := testutil.RequireValue(os.ReadFile(path))(t)
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
	for {
		_, kind, literal := s.Scan()
		if kind == token.EOF {
			return fragments
		}
		if kind == token.STRING && literal[0] == '`' && !strings.HasPrefix(literal, "`json:") {
			fragments = append(fragments, regexp.MustCompile(`\?|%d`).Split(strings.Trim(literal, "`"), -1)...)
		}
	}
}

func TestStatements_EverySQLLiteral_IsExecutedOnEachDatabase(t *testing.T) {
	// These run when a store is opened, or use another driver. Their own tests cover them.
	skippedFiles := []string{"migrate.go", "foreign_schema.go", "encryption.go", "copy.go", "rewrap.go", "audit_commands.go", "restore.go"}
	postgresOnlyFiles := []string{"locks.go", "nodes.go", "node_capabilities.go", "ownership.go", "assumptions.go", "replication.go", "queue_floors.go"}
	pgtest.RunOnEachDatabase(t, func(t *testing.T, url string) {
		executedSQL := strings.Join(slices.Collect(maps.Keys(recordScenario(t, url))), "\n")
		for _, path := range testutil.RequireValue(filepath.Glob("*.go"))(t) {
			if strings.HasSuffix(path, "_test.go") || slices.Contains(skippedFiles, path) || (url == "" && slices.Contains(postgresOnlyFiles, path)) {
				continue
			}
			for _, fragment := range listSQLFragments(t, path) {
				if !strings.Contains(executedSQL, fragment) {
					t.Errorf("%s: no step of scenario_test.go executes %q", path, fragment)
				}
			}
		}
	})
}

// explainGenericPlan returns the plan that PostgreSQL caches for sql, given the types of arguments.
func explainGenericPlan(t *testing.T, s *Store, sql string, arguments sqldb.Args, typeSuffix string, forcesIndexPlan bool) string {
	typeNames := map[string]string{"int64": "bigint", "string": "text", "bool": "boolean", "[]uint8": "bytea"}
	types, nulls := []string{}, []string{}
	for _, argument := range arguments {
		types, nulls = append(types, typeNames[fmt.Sprintf("%T", argument)]+typeSuffix), append(nulls, "NULL")
	}
	// An unused parameter keeps both lists from being empty.
	types, nulls = append(types, "text"), append(nulls, "NULL")
	var lines []string
	err := s.RunTransaction(t.Context(), func(tx *Tx) (err error) {
		tx.forcesIndexPlan = forcesIndexPlan
		tx.bufferWrite(`PREPARE explained (` + strings.Join(types, ", ") + `) AS ` + sql)
		lines, err = collectRows(tx.Reader, `EXPLAIN (COSTS OFF) EXECUTE explained (`+strings.Join(nulls, ", ")+`)`, nil, scanValue[string])
		tx.bufferWrite(`DEALLOCATE explained`)
		return err
	})
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return strings.Join(lines, "\n")
}

// An index scan whose next line is not its condition reads the whole index.
var indexScanPattern = regexp.MustCompile(`Index (?:Only )?Scan (?:Backward )?using (\w+) .*\n?\s*(Index Cond)?`)

func TestPostgresPlans_EmptyOrFullTables_UseIndexConditions(t *testing.T) {
	statements := recordScenario(t, pgtest.CreateDatabase(t))
	delete(statements, sqldb.CommitSQL)
	s := openTestStore(t, pgtest.CreateDatabase(t))
	assertAllPlans := func(t *testing.T) {
		for _, statement := range statements {
			assertPlan(t, statement, explainGenericPlan(t, s, statement.SQL, statement.ArgRows[0], "", statement.ForcesIndexPlan))
			if statement.ArraySQL != "" {
				assertPlan(t, statement, explainGenericPlan(t, s, statement.ArraySQL, statement.ArgRows[0], "[]", statement.ForcesIndexPlan))
			}
		}
	}
	t.Run("new database", assertAllPlans)

	for i := range 200 {
		newScenario(t, s, fmt.Sprint("tenant", i)).publishEvents(50)
	}
	requireCommit(t, s, func(tx *Tx) { tx.bufferWrite(`ANALYZE`) })
	t.Run("backlog", assertAllPlans)

	// A plan that is cached now is still in use when the next backlog builds up.
	requireCommit(t, s, func(tx *Tx) { testutil.RequireNoError(t, tx.runScript(`TRUNCATE queue; ANALYZE queue`)) })
	t.Run("empty queue", assertAllPlans)
}

// assertPlan allows no table scan in a statement that forces index plans, and no full index scan in group commit or dispatch.
func assertPlan(t *testing.T, statement recordedStatement, plan string) {
	t.Helper()
	if statement.ForcesIndexPlan && strings.Contains(plan, "Seq Scan") {
		t.Errorf("sequential scan in the plan of %s\n%s", statement.SQL, plan)
	}
	if statement.pool != sqldb.EnginePool {
		return
	}
	for _, match := range indexScanPattern.FindAllStringSubmatch(plan, -1) {
		if match[2] == "" {
			t.Errorf("full scan of the index %s in the plan of %s\n%s", match[1], statement.SQL, plan)
		}
	}
}
