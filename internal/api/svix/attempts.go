package svix

import (
	"cmp"
	"net/http"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/svixid"
	"github.com/tidings/tidings/internal/service"
)

const (
	// The responses that replace one that was not requested, and one that is erased.
	omittedResponse  = "{}"
	expungedResponse = "EXPUNGED"

	manualTrigger = 1
)

type attemptOut struct {
	ID                 string `json:"id"`
	MessageID          string `json:"msgId"`
	EndpointID         string `json:"endpointId"`
	URL                string `json:"url"`
	Response           string `json:"response"`
	ResponseStatusCode int    `json:"responseStatusCode"`
	ResponseDurationMs int64  `json:"responseDurationMs"`
	statusOut
	TriggerType int         `json:"triggerType"`
	Timestamp   time.Time   `json:"timestamp"`
	Message     *messageOut `json:"msg,omitzero"`
}

func (out attemptOut) getIterator() string { return out.ID }

func toAttemptOut(attempt service.HistoryAttempt, includesResponse bool) attemptOut {
	out := attemptOut{ID: svixid.FormatAttemptID(attempt.GetKey()), MessageID: attempt.Event.ID, EndpointID: attempt.DestinationID,
		URL: getVisibleURL(attempt.Destination), Response: omittedResponse, ResponseStatusCode: attempt.Status, ResponseDurationMs: attempt.DurationMs,
		statusOut: toStatusOut(statusFail), Timestamp: attempt.StartedAt}
	if attempt.HasSucceeded() {
		out.statusOut = toStatusOut(statusSuccess)
	}
	if attempt.IsReplay {
		out.TriggerType = manualTrigger
	}
	if includesResponse {
		out.Response = cmp.Or(attempt.Response, attempt.Error)
	}
	return out
}

type attemptQuery struct {
	historyQuery
	statusQuery
	StatusCodeClass *int `json:"status_code_class"`
}

// listAttempts converts query for readPage, and its result to a response.
func listAttempts(
	query attemptQuery, includesMessage bool, readPage func(service.AttemptHistoryQuery) (service.RangePage[service.HistoryAttempt], error),
) (response listResponse[attemptOut], err error) {
	history, iterator, err := query.parseFilters()
	if err != nil {
		return response, err
	}
	outcome, canMatch, err := query.parseState()
	if err != nil {
		return response, err
	}
	attempts := service.AttemptHistoryQuery{Events: history.Events, Outcome: outcome, Since: history.Since, Until: history.Until,
		IsAscending: history.IsAscending, IncludesData: includesMessage && history.IncludesData, Limit: history.Limit}
	if class := query.StatusCodeClass; class != nil {
		if *class%100 != 0 || *class < 0 || *class > http.StatusInternalServerError {
			return response, newFieldError("query.status_code_class", "must be 0, 100, 200, 300, 400 or 500")
		}
		attempts.StatusClass = new(*class / 100)
	}
	if iterator != "" {
		var isValid bool
		if attempts.After, isValid = svixid.ParseAttemptID(iterator); !isValid {
			return response, newInvalidIteratorError()
		}
	}
	page, err := readPage(attempts)
	if !canMatch || outcome == tidings.Pending { // an attempt has either succeeded or failed
		return listResponse[attemptOut]{Done: true}, err
	}
	scanEnd := domain.AttemptKey{Event: page.ScannedThrough} // past every attempt of that event
	if history.IsAscending {
		scanEnd.StartMicroseconds = svixid.MaxAttemptMicroseconds
	}
	return buildListResponse(page, history.IsAscending, svixid.FormatAttemptID(scanEnd), func(attempt service.HistoryAttempt) attemptOut {
		out := toAttemptOut(attempt, history.IncludesData)
		if includesMessage {
			out.Message = new(toMessageOut(attempt.Event.Event, history.IncludesData))
		}
		return out
	}), err
}

type endpointAttemptQuery struct {
	attemptQuery
	WithMessage bool `json:"with_msg"`
}

func (a *adapter) listEndpointAttempts(r *request, query endpointAttemptQuery) (listResponse[attemptOut], error) {
	id, err := a.resolveEndpointID(r)
	if err != nil {
		return listResponse[attemptOut]{}, err
	}
	return listAttempts(query.attemptQuery, query.WithMessage, func(attempts service.AttemptHistoryQuery) (service.RangePage[service.HistoryAttempt], error) {
		return a.Service.ListDestinationAttempts(r.Context(), r.Caller, id, attempts)
	})
}

type messageAttemptQuery struct {
	attemptQuery
	EndpointID string `json:"endpoint_id"`
}

func (a *adapter) listMessageAttempts(r *request, query messageAttemptQuery) (response listResponse[attemptOut], err error) {
	event, err := a.findMessage(r)
	if err != nil {
		return response, err
	}
	var endpointID string
	if reference := cmp.Or(r.PathValue("endpoint"), query.EndpointID); reference != "" {
		if endpointID, err = a.Service.ResolveDestinationID(r.Context(), r.Caller, reference); err != nil {
			return response, err
		}
	}
	return listAttempts(query.attemptQuery, false, func(attempts service.AttemptHistoryQuery) (service.RangePage[service.HistoryAttempt], error) {
		return a.Service.ListEventAttempts(r.Context(), r.Caller, event, endpointID, attempts)
	})
}

// resolveAttempt returns the message and the key of the attempt in the path.
func (a *adapter) resolveAttempt(r *request) (service.StoredEvent, domain.AttemptKey, error) {
	event, err := a.findMessage(r)
	key, isValid := svixid.ParseAttemptID(r.PathValue("attempt"))
	if err == nil && !isValid {
		err = domain.NewNotFoundError("attempt")
	}
	return event, key, err
}

func (a *adapter) getAttempt(r *request, _ expansionQuery) (attemptOut, error) {
	event, key, err := a.resolveAttempt(r)
	if err != nil {
		return attemptOut{}, err
	}
	attempt, err := a.Service.GetEventAttempt(r.Context(), r.Caller, event, key)
	if err != nil {
		return attemptOut{}, err
	}
	return toAttemptOut(attempt, true), nil
}

func (a *adapter) expungeAttempt(r *request, _ noInput) error {
	event, key, err := a.resolveAttempt(r)
	if err != nil {
		return err
	}
	return a.Service.RedactAttemptResponse(r.Context(), r.Caller, event, key, expungedResponse)
}
