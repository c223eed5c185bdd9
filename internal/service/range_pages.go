package service

import (
	"slices"
	"strings"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// A NameRange selects items by name, in either direction. Its Limit must be positive.
type NameRange = store.NameRange

// A RangePage is the first items of a range that can be read in either direction, in the order of that range.
type RangePage[T any] struct {
	Items   []T
	HasMore bool
	// ScannedThrough is set if a scan of events reached its bound before the page was full. The next page starts after this event.
	ScannedThrough domain.Seq
}

// buildRangePage converts the first limit rows.
func buildRangePage[Row, Item any](rows []Row, limit int, convertRow func(Row) Item) RangePage[Item] {
	page := RangePage[Item]{HasMore: len(rows) > limit}
	for _, row := range rows[:min(len(rows), limit)] {
		page.Items = append(page.Items, convertRow(row))
	}
	return page
}

// selectNameRange returns the part of items that nameRange selects. It reorders items.
func selectNameRange[T any](items []T, nameRange NameRange, getName func(T) string) RangePage[T] {
	sign := 1
	if nameRange.IsDescending {
		sign = -1
	}
	items = slices.DeleteFunc(items, func(item T) bool {
		return nameRange.After != "" && sign*strings.Compare(getName(item), nameRange.After) <= 0
	})
	slices.SortFunc(items, func(a, b T) int { return sign * strings.Compare(getName(a), getName(b)) })
	return RangePage[T]{Items: items[:min(len(items), nameRange.Limit)], HasMore: len(items) > nameRange.Limit}
}
