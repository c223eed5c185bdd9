package domain

import (
	"iter"
	"sync"

	"github.com/tidings/tidings/internal/domain/filter"
)

// A SubscriptionMatcher matches an event against many destinations. It scans the data once, however many have a filter.
type SubscriptionMatcher struct {
	destinations []*Destination
	getFilters   func() *filter.Group // compiles on the first call
	// FilterBytes and PatternCount are totals over the destinations. The cost of matching grows with them.
	FilterBytes, PatternCount int
}

// NewSubscriptionMatcher prepares destinations for matching. It compiles nothing.
func NewSubscriptionMatcher(destinations []*Destination) SubscriptionMatcher {
	matcher := SubscriptionMatcher{destinations: destinations}
	for _, d := range destinations {
		matcher.FilterBytes += d.Filter.GetSize()
		matcher.PatternCount += len(d.EventTypes) + len(d.Channels)
	}
	if matcher.HasFilters() {
		matcher.getFilters = sync.OnceValue(func() *filter.Group {
			filters := make([]*filter.Filter, len(destinations))
			for i, d := range destinations {
				filters[i] = d.compileFilter()
			}
			return filter.NewGroup(filters)
		})
	}
	return matcher
}

// HasFilters reports whether matching reads an event's data.
func (s SubscriptionMatcher) HasFilters() bool { return s.FilterBytes > 0 }

// MatchFilters reports for each destination whether data matches its filter. It returns nil if none has a filter.
func (s SubscriptionMatcher) MatchFilters(data []byte) []bool {
	if !s.HasFilters() {
		return nil
	}
	return s.getFilters().MatchFilters(data)
}

// MatchEvent yields every destination, and whether its subscription selects e.
func (s SubscriptionMatcher) MatchEvent(e *Event) iter.Seq2[*Destination, bool] {
	return func(yield func(*Destination, bool) bool) {
		var filterResults []bool
		for i, d := range s.destinations {
			isMatch := d.MatchesMetadata(e)
			if isMatch && !d.Filter.IsZero() {
				if filterResults == nil {
					filterResults = s.MatchFilters(e.Data)
				}
				isMatch = filterResults[i]
			}
			if !yield(d, isMatch) {
				return
			}
		}
	}
}
