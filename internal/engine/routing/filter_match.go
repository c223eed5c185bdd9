package routing

import (
	"bytes"
	"iter"
	"slices"

	"github.com/tidings/tidings/internal/domain"
)

// A FilterMatch is the result of a table's filters for one event's data. The publisher computes it, so that the committer need not.
type FilterMatch struct {
	Table *Table
	Data  []byte
	// IsConfirmed is set if Table was current at some time during the publish. The event may then be routed
	// as of that time, so that a tenant that keeps changing its filters cannot keep a publish from committing.
	IsConfirmed bool

	results []bool // for each destination of Table; nil until EvaluateFilters
}

// EvaluateFilters compiles the table's filters, unless that has been done, and matches Data against them.
func (m *FilterMatch) EvaluateFilters() {
	if m.results == nil {
		m.results = m.Table.Matcher.MatchFilters(m.Data)
	}
}

// CanRouteWith reports whether m, which can be nil, spares the committer from matching data against the filters of t.
func (t *Table) CanRouteWith(m *FilterMatch, data []byte) bool {
	return !t.Matcher.HasFilters() || (m != nil && (m.IsConfirmed || (m.Table.TenantVersion == t.TenantVersion && bytes.Equal(m.Data, data))))
}

// MatchEvent yields every destination, and whether it selects e. It evaluates the filters only if m is nil or for other data.
func (t *Table) MatchEvent(e *domain.Event, m *FilterMatch) iter.Seq2[*domain.Destination, bool] {
	return func(yield func(*domain.Destination, bool) bool) {
		match := t.resolveMatch(m, e.Data)
		for i, d := range t.Destinations {
			if !yield(d, (match == nil && d.MatchesMetadata(e)) || (match != nil && match.isSelected(i, d.Key, e))) {
				return
			}
		}
	}
}

// resolveMatch returns nil if t has no filter.
func (t *Table) resolveMatch(m *FilterMatch, data []byte) *FilterMatch {
	if !t.Matcher.HasFilters() {
		return nil
	}
	if m == nil || !bytes.Equal(m.Data, data) {
		m = &FilterMatch{Table: t, Data: data}
		m.EvaluateFilters()
	}
	return m
}

// isSelected reports whether the destination with key selects e, as of m.Table. It is expected at index there.
func (m *FilterMatch) isSelected(index int, key domain.DestinationKey, e *domain.Event) bool {
	destinations := m.Table.Destinations
	if index >= len(destinations) || destinations[index].Key != key {
		index = slices.IndexFunc(destinations, func(d *domain.Destination) bool { return d.Key == key })
	}
	return index >= 0 && (m.results == nil || m.results[index]) && destinations[index].MatchesMetadata(e)
}
