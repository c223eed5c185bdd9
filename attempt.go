package tidings

import (
	"context"
	"iter"
	"net/http"
	"time"
)

// An AttemptRecord is an attempt with the delivery that it belongs to.
type AttemptRecord struct {
	Attempt
	Succeeded     bool   `json:"succeeded"`
	DeliveryID    string `json:"deliveryId"`
	Tenant        string `json:"tenant"`
	EventID       string `json:"eventId"`
	EventType     string `json:"eventType"`
	DestinationID string `json:"destinationId"`
}

// An AttemptQuery selects attempts: newest event first, and within a delivery, newest attempt first.
type AttemptQuery struct {
	Paging
	Destination string        `json:"destination,omitzero"`
	Event       string        `json:"event,omitzero"`
	Outcome     DeliveryState `json:"outcome,omitzero" enum:"succeeded,failed"`
	Since       time.Time     `json:"since,omitzero" doc:"The event was accepted at or after this time."`
	Until       time.Time     `json:"until,omitzero" doc:"The event was accepted before this time."`
}

// A TimeRange selects events by their time of acceptance.
type TimeRange struct {
	Since time.Time `json:"since,omitzero" doc:"Accepted at or after this time."`
	Until time.Time `json:"until,omitzero" doc:"Accepted before this time."`
}

// DeliveryCounts are the numbers of a destination's deliveries in each state.
type DeliveryCounts struct {
	Pending        int64     `json:"pending"`
	Succeeded      int64     `json:"succeeded"`
	Failed         int64     `json:"failed"`
	TruncatedSince time.Time `json:"truncatedSince,omitzero" doc:"Set if the range has over a million deliveries. Only those since this time are counted."`
}

// ListAttempts iterates over the attempts that query selects.
func (c *Client) ListAttempts(ctx context.Context, query AttemptQuery) iter.Seq2[AttemptRecord, error] {
	return iteratePages[AttemptRecord](ctx, c, "/v1/attempts", query)
}

// CountDeliveries counts a destination's deliveries by state.
func (c *Client) CountDeliveries(ctx context.Context, destination string, timeRange TimeRange) (DeliveryCounts, error) {
	return fetchResponseData[DeliveryCounts](ctx, c,
		request{method: http.MethodGet, path: buildPath("/v1/destinations/{}/counts", destination), query: encodeQuery(timeRange)})
}
