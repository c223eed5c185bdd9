package store

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// Sort directions, as a suffix for a column.
const (
	ascending  = ""
	descending = " DESC"
)

// A queryBuilder builds the WHERE and ORDER BY clauses of a query whose predicates depend on the request.
type queryBuilder struct {
	predicates []string
	args       sqldb.Args
	// indexPrefix is the first column of the index to walk, if the query forces one.
	indexPrefix string
}

// addPredicate adds a predicate in which each ? is a placeholder for the next element of arguments.
func (b *queryBuilder) addPredicate(predicate string, arguments ...any) {
	for _, argument := range arguments {
		predicate = strings.Replace(predicate, "?", b.addArg(argument), 1)
	}
	b.predicates = append(b.predicates, predicate)
}

// addArg adds an argument, and returns its placeholder.
func (b *queryBuilder) addArg(argument any) string {
	b.args = append(b.args, argument)
	return "$" + strconv.Itoa(len(b.args))
}

// forceIndexPrefix selects rows where column equals value, and makes buildOrderedClauses walk an index that starts with column.
// For = on a column with few distinct values, PostgreSQL expects early matches along any index, and so reads a whole index for a rare value.
func (b *queryBuilder) forceIndexPrefix(column string, value any) {
	placeholder := b.addArg(value)
	b.addPredicate(column + ` IN (` + placeholder + `, ` + placeholder + `)`)
	b.indexPrefix = column
}

// filterByTenant adds no predicate if tenant is domain.AllTenants.
func (b *queryBuilder) filterByTenant(column string, tenant domain.TenantKey) {
	if tenant != domain.AllTenants {
		b.addPredicate(column+` = ?`, tenant)
	}
}

// forceTenantPrefix is filterByTenant for an ordered query.
func (b *queryBuilder) forceTenantPrefix(column string, tenant domain.TenantKey) {
	if tenant != domain.AllTenants {
		b.forceIndexPrefix(column, tenant)
	}
}

func (b *queryBuilder) buildWhereClause() string {
	if len(b.predicates) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(b.predicates, " AND ")
}

// buildOrderedClauses returns the WHERE and ORDER BY clauses.
func (b *queryBuilder) buildOrderedClauses(direction string, columns ...string) string {
	// SQLite would sort instead of walking the index if a column appeared twice.
	if b.indexPrefix != "" && !slices.Contains(columns, b.indexPrefix) {
		columns = append([]string{b.indexPrefix}, columns...)
	}
	return b.buildWhereClause() + ` ORDER BY ` + strings.Join(columns, direction+", ") + direction
}

// buildNewestFirstPage returns the clauses that select one page of rows whose ids are ordered by time.
func (b *queryBuilder) buildNewestFirstPage(idColumn, beforeID string, limit int) string {
	if beforeID != "" {
		b.addPredicate(idColumn+` < ?`, beforeID)
	}
	return b.buildOrderedClauses(descending, idColumn) + ` LIMIT ` + b.addArg(limit)
}

// replaceLeadingArgs returns the builder's arguments, with the first ones replaced, for one execution of a bulk query.
func (b *queryBuilder) replaceLeadingArgs(leading sqldb.Args) sqldb.Args {
	return append(leading, b.args[len(leading):]...)
}
