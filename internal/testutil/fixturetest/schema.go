package fixturetest

import (
	"regexp"
	"slices"
	"testing"
)

var commentOrWhitespacePattern = regexp.MustCompile(`(--.*|\s)+`)

// DescribeSQLiteSchema returns the definition of each table and index in dataDirectory, without comments.
func DescribeSQLiteSchema(t testing.TB, dataDirectory string) []string {
	t.Helper()
	definitions := QueryRows(t, OpenSQLite(t, dataDirectory), `SELECT name, sql FROM sqlite_schema`)
	for i, definition := range definitions {
		definitions[i] = commentOrWhitespacePattern.ReplaceAllString(definition, " ")
	}
	return definitions
}

// NOT NULL constraints are compared through attnotnull: only PostgreSQL 18 and later list them in pg_constraint.
const postgresSchemaQuery = `
	WITH relations AS (SELECT * FROM pg_class WHERE relnamespace = 'public'::regnamespace)
	SELECT concat_ws(' ', 'relation', relname, relkind, relpersistence, reloptions) FROM relations
	UNION ALL
	SELECT concat_ws(' ', 'column', relname, attnum, attname, format_type(atttypid, atttypmod), attcollation::regcollation,
		attnotnull, attstorage, pg_get_expr(adbin, adrelid))
	FROM relations JOIN pg_attribute ON attrelid = relations.oid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
	WHERE relkind NOT IN ('i', 'I') AND attnum > 0 AND NOT attisdropped
	UNION ALL
	SELECT pg_get_indexdef(oid) FROM relations WHERE relkind IN ('i', 'I')
	UNION ALL
	SELECT concat_ws(' ', 'constraint', relname, conname, pg_get_constraintdef(pg_constraint.oid))
	FROM relations JOIN pg_constraint ON conrelid = relations.oid WHERE contype <> 'n'`

// DescribePostgresSchema returns the definition of each relation, column, index and constraint at databaseURL.
func DescribePostgresSchema(t testing.TB, databaseURL string) []string {
	t.Helper()
	return QueryRows(t, OpenPostgres(t, databaseURL), postgresSchemaQuery)
}

// AssertSchemasEqual reports each definition that only one of the two schemas has.
func AssertSchemasEqual(t testing.TB, migratedSchema, newSchema []string) {
	t.Helper()
	for _, definition := range migratedSchema {
		if !slices.Contains(newSchema, definition) {
			t.Errorf("only the migrated database has: %s", definition)
		}
	}
	for _, definition := range newSchema {
		if !slices.Contains(migratedSchema, definition) {
			t.Errorf("only a new database has (add a migration; never edit a released one): %s", definition)
		}
	}
}
