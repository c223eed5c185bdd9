package domain

import "slices"

// An EventFilter selects events by their metadata. The zero value selects every event.
type EventFilter struct {
	Types   []string `json:"types,omitempty"` // exact names
	Channel string   `json:"channel,omitzero"`
}

// MatchesEvent reports whether the filter selects e.
func (f EventFilter) MatchesEvent(e *Event) bool {
	return (len(f.Types) == 0 || slices.Contains(f.Types, e.Type)) && (f.Channel == "" || e.Channels.ContainsAny([]string{f.Channel}))
}

// A ReplaySubset restricts a range replay by the previous result of each delivery.
type ReplaySubset string

// The subsets. The empty subset is no restriction.
const (
	// ReplayUnsent selects events that were not routed to the destination, or failed because it was disabled.
	ReplayUnsent ReplaySubset = "unsent"
	// ReplayRouted selects the deliveries that exist.
	ReplayRouted ReplaySubset = "routed"
	// ReplaySucceeded selects the deliveries that succeeded.
	ReplaySucceeded ReplaySubset = "succeeded"
)

// A ReplayFilter narrows what a range replay includes.
type ReplayFilter struct {
	Events EventFilter  `json:"events,omitzero"`
	Subset ReplaySubset `json:"subset,omitzero"`
}
