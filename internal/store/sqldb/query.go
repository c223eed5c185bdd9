package sqldb

import (
	"strconv"
	"strings"
)

// A Query is SQL that is valid on both databases. Its placeholders are $1, $2 and so on; it has no other dollar sign.
type Query struct {
	SQL string
	// ArraySQL, if set, is PostgreSQL's equivalent for many executions at once: each placeholder takes an array.
	ArraySQL string
}

// BuildBulkSelect returns a query that runs once for each row of arguments, in order.
func BuildBulkSelect(sql string) Query {
	return Query{SQL: sql, ArraySQL: buildLateralSelect(sql)}
}

// BuildBulkInsert returns an INSERT that has one placeholder for each of the comma-separated columns.
// suffix is empty, or ON CONFLICT and RETURNING clauses without placeholders.
func BuildBulkInsert(table, columns, suffix string) Query {
	placeholders := make([]string, strings.Count(columns, ",")+1)
	for i := range placeholders {
		placeholders[i] = "$" + strconv.Itoa(i+1)
	}
	return BuildBulkInsertValues(table, columns, strings.Join(placeholders, ", "), suffix)
}

// BuildBulkInsertValues is BuildBulkInsert with an expression for each column.
func BuildBulkInsertValues(table, columns, values, suffix string) Query {
	prefix := `INSERT INTO ` + table + ` (` + columns + `) `
	return Query{
		SQL:      prefix + `VALUES (` + values + `) ` + suffix,
		ArraySQL: prefix + `SELECT ` + referToInput(values) + ` FROM ` + buildInputTable(values) + ` ` + suffix,
	}
}

// BuildBulkDelete returns a DELETE of the rows that match predicate. suffix is empty or a RETURNING clause.
func BuildBulkDelete(table, predicate, suffix string) Query {
	prefix := `DELETE FROM ` + table + ` WHERE `
	return Query{
		SQL:      prefix + predicate + ` ` + suffix,
		ArraySQL: prefix + `ctid = ANY (ARRAY(` + buildLateralSelect(`SELECT ctid FROM `+table+` WHERE `+predicate) + `)) ` + suffix,
	}
}

// buildLateralSelect adds OFFSET 0 to stop the planner from flattening the subquery, which would lose the row order.
func buildLateralSelect(sql string) string {
	return `SELECT output.* FROM ` + buildInputTable(sql) + ` CROSS JOIN LATERAL (` + referToInput(sql) + ` OFFSET 0) AS output`
}

// buildInputTable returns a table named input, with a column p1, p2 and so on for each placeholder of sql.
func buildInputTable(sql string) string {
	var arrays, columns []string
	for n := 1; strings.Contains(sql, "$"+strconv.Itoa(n)); n++ {
		arrays = append(arrays, "$"+strconv.Itoa(n))
		columns = append(columns, "p"+strconv.Itoa(n))
	}
	return `unnest(` + strings.Join(arrays, ", ") + `) AS input (` + strings.Join(columns, ", ") + `)`
}

func referToInput(sql string) string { return strings.ReplaceAll(sql, "$", "input.p") }
