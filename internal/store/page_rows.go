package store

import "github.com/tidings/tidings/internal/store/sqldb"

// collectPageRows is collectRows, except that it drops the rows that follow once the items total maxPageBytes.
func collectPageRows[T any](
	r Reader, sql string, arguments sqldb.Args, scanItem func(sqldb.Row) (T, error), getSize func(T) int,
) (items []T, isTruncated bool, err error) {
	totalSize := 0
	err = r.queryRows(sql, arguments, func(row sqldb.Row) error {
		if totalSize >= maxPageBytes {
			isTruncated = true
			return nil
		}
		item, err := scanItem(row)
		if err == nil {
			items, totalSize = append(items, item), totalSize+getSize(item)
		}
		return err
	})
	return items, isTruncated, err
}
