package tidings

import (
	"context"
	"net/http"
	"time"
)

// A Count is a number of rows. Counting stops at a limit, which bounds its cost.
type Count struct {
	Count     int64 `json:"count"`
	Truncated bool  `json:"truncated,omitzero" doc:"True if counting stopped at its limit, so that there may be more."`
}

// AddCount returns the sum of c and other.
func (c Count) AddCount(other Count) Count {
	return Count{Count: c.Count + other.Count, Truncated: c.Truncated || other.Truncated}
}

// A DeadLetterQuery selects dead letters.
type DeadLetterQuery struct {
	Reason      Reason    `json:"reason,omitzero"`
	Destination string    `json:"destination,omitzero"`
	Since       time.Time `json:"since,omitzero"`
	Until       time.Time `json:"until,omitzero"`
}

// A ConditionCountQuery selects the open conditions to count.
type ConditionCountQuery struct {
	OmitAlertCopies bool `json:"omitAlertCopies,omitzero" doc:"Across all tenants, omit the operator's copy of each account alert."`
}

// A ConditionCount is the number of open conditions.
type ConditionCount struct {
	Total  Count            `json:"total"`
	ByKind map[string]Count `json:"byKind" doc:"Has only the kinds with an open condition."`
}

// CountDeadLetters counts the deliveries that DeliveryQuery.DeadLetters lists.
func (c *Client) CountDeadLetters(ctx context.Context, query DeadLetterQuery) (Count, error) {
	return fetchResponseData[Count](ctx, c, request{method: http.MethodGet, path: "/v1/dead-letters/count", query: encodeQuery(query)})
}

// CountConditions counts the open conditions.
func (c *Client) CountConditions(ctx context.Context, query ConditionCountQuery) (ConditionCount, error) {
	return fetchResponseData[ConditionCount](ctx, c, request{method: http.MethodGet, path: "/v1/conditions/count", query: encodeQuery(query)})
}
