package svix

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/svixid"
	"github.com/tidings/tidings/internal/service"
)

const maxExpungedMessages = 500

// The payloads that replace one that was not requested, and one that is erased.
var (
	omittedPayload = json.RawMessage(`{}`)
	expiredPayload = json.RawMessage(`{"expired":true}`)
)

type messageOut struct {
	ID        string          `json:"id"`
	EventID   *string         `json:"eventId"`
	EventType string          `json:"eventType"`
	Channels  *[]string       `json:"channels"`
	Payload   json.RawMessage `json:"payload"`
	Timestamp time.Time       `json:"timestamp"`
}

func (out messageOut) getIterator() string { return out.ID }

func toMessageOut(event *domain.Event, includesPayload bool) messageOut {
	out := messageOut{ID: event.ID, EventID: nullIfEmpty(event.Alias), EventType: event.Type, Channels: nullIfNoItems(event.Channels.ListNames()),
		Payload: event.Data, Timestamp: event.Seq.GetTime()}
	if !includesPayload {
		out.Payload = omittedPayload
	} else if event.Data == nil {
		out.Payload = expiredPayload
	}
	return out
}

type contentQuery struct {
	WithContent *bool `json:"with_content"`
}

func (q contentQuery) includesContent() bool { return q.WithContent == nil || *q.WithContent }

// listCandidateIDs returns the ids of the messages that reference can mean, as an id or as an eventId.
func listCandidateIDs(r *request, reference string) []string {
	return []string{reference, svixid.DeriveMessageID(r.Caller.Tenant, reference)}
}

// findMessage returns the message in the path.
func (a *adapter) findMessage(r *request) (service.StoredEvent, error) {
	return a.Service.FindEvent(r.Context(), r.Caller, listCandidateIDs(r, r.PathValue("message"))...)
}

func (a *adapter) getMessage(r *request, query contentQuery) (messageOut, error) {
	event, err := a.findMessage(r)
	if err != nil {
		return messageOut{}, err
	}
	return toMessageOut(event.Event, query.includesContent()), nil
}

func (a *adapter) listMessages(r *request, query historyQuery) (listResponse[messageOut], error) {
	history, err := a.buildHistoryQuery(r, query)
	if err != nil {
		return listResponse[messageOut]{}, err
	}
	page, err := a.Service.ListEventHistory(r.Context(), r.Caller, history)
	return buildListResponse(page, history.IsAscending, formatMessagePosition(page.ScannedThrough), func(event service.StoredEvent) messageOut {
		return toMessageOut(event.Event, history.IncludesData)
	}), err
}

func (a *adapter) expungeMessage(r *request, _ noInput) error {
	event, err := a.findMessage(r)
	if err != nil {
		return err
	}
	return a.Service.EraseEventData(r.Context(), r.Caller, event.ID)
}

type bulkExpungeIn struct {
	IDs []string `json:"ids"`
}

type bulkExpungeOut struct {
	Results map[string]string `json:"results"`
}

// expungeMessages reports a message whose payload was already erased as not found, as Svix does.
func (a *adapter) expungeMessages(r *request, in bulkExpungeIn) (bulkExpungeOut, error) {
	if len(in.IDs) > 0 {
		if err := validateNameList("body.ids", in.IDs, maxExpungedMessages, identifierRule); err != nil {
			return bulkExpungeOut{}, err
		}
	}
	var candidateIDs []string
	for _, reference := range in.IDs {
		candidateIDs = append(candidateIDs, listCandidateIDs(r, reference)...)
	}
	erasedIDs, err := a.Service.EraseDataOfEvents(r.Context(), r.Caller, candidateIDs)
	out := bulkExpungeOut{Results: map[string]string{}}
	for _, reference := range in.IDs {
		out.Results[reference] = "not-found"
		if slices.ContainsFunc(listCandidateIDs(r, reference), func(id string) bool { return slices.Contains(erasedIDs, id) }) {
			out.Results[reference] = "expunged"
		}
	}
	return out, err
}
