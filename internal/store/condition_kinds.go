package store

import "github.com/tidings/tidings/internal/store/sqldb"

// A ConditionKindUsage is the number of open conditions of one kind.
type ConditionKindUsage struct {
	Kind      string
	OpenCount int
}

// ListConditionKindsInUse returns the kinds that have open conditions, by name.
func (r Reader) ListConditionKindsInUse() ([]ConditionKindUsage, error) {
	return collectRows(r, `SELECT c.kind, count(*) FROM conditions c CROSS JOIN tenants t WHERE c.is_open AND `+conditionJoins+
		` GROUP BY c.kind ORDER BY c.kind`, nil, func(row sqldb.Row) (usage ConditionKindUsage, err error) {
		err = row.Scan(&usage.Kind, &usage.OpenCount)
		return usage, err
	})
}
