package tidings

import (
	"context"
	"fmt"
	"iter"
	"net/http"
)

// Publish stores an event and its deliveries. They are durable when it returns.
func (c *Client) Publish(ctx context.Context, event Event) (Receipt, error) {
	body, err := appendEvent(nil, event)
	if err != nil {
		return Receipt{}, err
	}
	return fetchResponseData[Receipt](ctx, c, request{method: http.MethodPost, path: "/v1/events", body: body})
}

// PublishBatch stores up to 1,000 events atomically.
func (c *Client) PublishBatch(ctx context.Context, events []Event) (_ []Receipt, err error) {
	body := []byte(`{"events":[`)
	for i, event := range events {
		if i > 0 {
			body = append(body, ',')
		}
		if body, err = appendEvent(body, event); err != nil {
			return nil, fmt.Errorf("events[%d]: %w", i, err)
		}
	}
	return fetchResponseData[[]Receipt](ctx, c, request{method: http.MethodPost, path: "/v1/events/batch", body: append(body, "]}"...)})
}

// Event returns a public event in the profile of destination or, if destination is empty, of the tenant.
func (c *Client) Event(ctx context.Context, id, destination string) (PublicEvent, error) {
	query := encodeQuery(FeedQuery{Destination: destination})
	return fetchResponseData[PublicEvent](ctx, c, request{method: http.MethodGet, path: buildPath("/v1/events/{}", id), query: query})
}

// Events iterates over public events, newest first.
func (c *Client) Events(ctx context.Context, query EventQuery) iter.Seq2[PublicEvent, error] {
	return iteratePages[PublicEvent](ctx, c, "/v1/events", query)
}

// EventRecord returns an event in the profile-independent format.
func (c *Client) EventRecord(ctx context.Context, id string) (EventRecord, error) {
	return callAPI[EventRecord](ctx, c, http.MethodGet, buildPath("/v1/event-records/{}", id), nil)
}

// EventRecords is like Events, in the profile-independent format.
func (c *Client) EventRecords(ctx context.Context, query EventQuery) iter.Seq2[EventRecord, error] {
	return iteratePages[EventRecord](ctx, c, "/v1/event-records", query)
}

// EraseEventData irreversibly erases an event's data and the responses to it. Its pending deliveries fail.
func (c *Client) EraseEventData(ctx context.Context, id string) error {
	return c.deleteResource(ctx, buildPath("/v1/events/{}/data", id))
}

// Feed returns a page of a tenant's feed. Store its NextCursor, even if the page is empty, and pass it to the next call.
// An error with CodeCursorExpired means that events were missed: use Conditions to resynchronize.
func (c *Client) Feed(ctx context.Context, query FeedQuery) (Page[PublicEvent], error) {
	return fetchJSON[Page[PublicEvent]](ctx, c, "/v1/feed", encodeQuery(query))
}

// Report submits the current state of a condition. The server decides whether to emit an event.
func (c *Client) Report(ctx context.Context, kind, key string, report Report) (Transition, error) {
	data := report.Data
	report.Data = nil
	body, err := appendWithData(nil, report, data)
	if err != nil {
		return Transition{}, err
	}
	return fetchResponseData[Transition](ctx, c, request{method: http.MethodPut, path: buildPath("/v1/conditions/{}/{}", kind, key), body: body})
}

// CloseCondition closes a condition.
func (c *Client) CloseCondition(ctx context.Context, kind, key string, closing Closing) (Transition, error) {
	body, err := appendWithData(nil, Closing{OccurredAt: closing.OccurredAt}, closing.Data)
	if err != nil {
		return Transition{}, err
	}
	return fetchResponseData[Transition](ctx, c, request{method: http.MethodPost, path: buildPath("/v1/conditions/{}/{}/close", kind, key), body: body})
}

// Conditions returns a page of the open conditions, as public events, and a feed cursor from which no later change is missed.
func (c *Client) Conditions(ctx context.Context, query ConditionQuery) (ConditionPage[PublicEvent], error) {
	return fetchJSON[ConditionPage[PublicEvent]](ctx, c, "/v1/conditions", encodeQuery(query))
}

// ConditionRecords iterates over the open conditions, in the profile-independent format.
func (c *Client) ConditionRecords(ctx context.Context, query ConditionQuery) iter.Seq2[ConditionRecord, error] {
	return iteratePages[ConditionRecord](ctx, c, "/v1/condition-records", query)
}
