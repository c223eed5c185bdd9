package domain

import (
	"slices"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain/filter"
)

// AlertPrefix is the prefix of the event types and condition kinds of account alerts, which only the server emits.
const AlertPrefix = "tidings."

// A Subscription selects the events that a destination receives.
type Subscription struct {
	EventTypes []string      `json:"eventTypes,omitempty"`
	Channels   []string      `json:"channels,omitempty"`
	Baseline   bool          `json:"baseline,omitzero"`
	Filter     filter.Source `json:"filter,omitzero"`
}

// compileFilter returns nil, which matches all data, if there is no filter or the stored one is invalid.
// Each delivery of an invalid one then fails, so that no event is dropped silently.
func (s *Subscription) compileFilter() *filter.Filter {
	compiled, _ := s.Filter.CompileFilter()
	return compiled
}

// MatchesEvent reports whether the subscription selects e.
func (s *Subscription) MatchesEvent(e *Event) bool {
	if !s.MatchesMetadata(e) {
		return false
	}
	compiled := s.compileFilter()
	return compiled == nil || compiled.MatchData(e.Data)
}

// MatchesMetadata is MatchesEvent without the filter.
func (s *Subscription) MatchesMetadata(e *Event) bool {
	if e.Class == ClassTest || (e.Class == ClassBaseline && !s.Baseline) {
		return false
	}
	if len(s.Channels) > 0 && !e.Channels.ContainsAny(s.Channels) {
		return false
	}
	if e.Class == ClassAlert && isOperatorEventType(e.Type) {
		return slices.Contains(s.EventTypes, e.Type) || slices.Contains(s.EventTypes, e.Type[:strings.LastIndexByte(e.Type, '.')]+".*")
	}
	// The operator's tenant has only account alerts, so a wildcard includes them there.
	allowsWildcard := e.Class != ClassAlert || e.Tenant == tidings.OperatorTenant
	return (len(s.EventTypes) == 0 && allowsWildcard) || slices.ContainsFunc(s.EventTypes, func(pattern string) bool {
		prefix, isWildcard := strings.CutSuffix(pattern, "*")
		return pattern == e.Type || (isWildcard && strings.HasPrefix(e.Type, prefix) && (prefix != "" || allowsWildcard))
	})
}

// isOperatorEventType reports whether a subscription must opt in to eventType, which neither * nor tidings.* matches.
// That includes the types of every other OperatorEventFormat, which lack AlertPrefix.
func isOperatorEventType(eventType string) bool {
	return !strings.HasPrefix(eventType, AlertPrefix) ||
		slices.Contains([]string{tidings.TypeDestinationCreated, tidings.TypeDestinationUpdated, tidings.TypeDestinationDeleted, tidings.TypeDeliveryExhausted}, eventType)
}
