package svix

import (
	"strings"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/service"
)

const maxFilteredEventTypes = 1000

// historyQuery holds the parameters that the lists of messages and of attempts share.
type historyQuery struct {
	pageQuery
	contentQuery
	EventTypes string    `json:"event_types"` // separated by commas
	Channel    string    `json:"channel"`
	Before     time.Time `json:"before"`
	After      time.Time `json:"after"`
}

// parseFilters returns the query without a start, and the iterator that gives it.
func (q historyQuery) parseFilters() (history service.HistoryQuery, iterator string, err error) {
	position, err := q.parsePosition()
	if err != nil {
		return history, "", err
	}
	var eventTypes []string
	if q.EventTypes != "" {
		eventTypes = strings.Split(q.EventTypes, ",")
	}
	// With after alone, Svix returns the oldest items after that time, and prevIterator leads to newer ones.
	startsAtOldest := q.Iterator == "" && q.Before.IsZero() && !q.After.IsZero()
	history = service.HistoryQuery{Until: q.Before, IsAscending: position.isReversed || startsAtOldest, IncludesData: q.includesContent(), Limit: position.limit}
	if !q.After.IsZero() {
		history.Since = q.After.Truncate(time.Microsecond).Add(time.Microsecond) // after is exclusive
	}
	history.Events, err = buildEventFilter("query.event_types", eventTypes, "query.channel", q.Channel)
	return history, position.after, err
}

func buildEventFilter(typesLocation string, eventTypes []string, channelLocation, channel string) (domain.EventFilter, error) {
	if channel != "" {
		if err := validateName(channelLocation, channel, channelRule); err != nil {
			return domain.EventFilter{}, err
		}
	}
	return domain.EventFilter{Types: eventTypes, Channel: channel}, validateNameList(typesLocation, eventTypes, maxFilteredEventTypes, identifierRule)
}

// buildHistoryQuery converts the query of a list of messages, whose iterator is a message id or a position.
func (a *adapter) buildHistoryQuery(r *request, query historyQuery) (service.HistoryQuery, error) {
	history, iterator, err := query.parseFilters()
	if err != nil || iterator == "" {
		return history, err
	}
	event, err := a.Service.FindEvent(r.Context(), r.Caller, iterator)
	if err == nil {
		history.After = event.Seq
	}
	if !service.IsNotFound(err) {
		return history, err
	}
	var isValid bool
	if history.After, isValid = parseMessagePosition(iterator); !isValid {
		return history, newInvalidIteratorError()
	}
	return history, nil
}
