package svix

import (
	"time"

	"github.com/tidings/tidings"
)

// A messageStatus is the state of a message at one endpoint, or the outcome of an attempt.
type messageStatus int

// Only statusSuccess, statusFail and statusSending occur, as in Svix's open-source server.
const (
	statusSuccess messageStatus = iota
	statusPending
	statusFail
	statusSending
	statusCanceled
)

var (
	statusTexts     = [...]string{"success", "pending", "fail", "sending", "canceled"}
	statusesByState = map[tidings.DeliveryState]messageStatus{tidings.Succeeded: statusSuccess, tidings.Failed: statusFail, tidings.Pending: statusSending}
)

type statusOut struct {
	Status     messageStatus `json:"status"`
	StatusText string        `json:"statusText"`
}

func toStatusOut(status messageStatus) statusOut { return statusOut{status, statusTexts[status]} }

type deliveryOut struct {
	statusOut
	NextAttempt time.Time `json:"nextAttempt,omitzero"`
}

func toDeliveryOut(delivery tidings.Delivery) deliveryOut {
	return deliveryOut{toStatusOut(statusesByState[delivery.State]), delivery.NextAttemptAt}
}

// expansionQuery has no effect: it asks for statusCanceled where that applies, and no message is ever cancelled.
type expansionQuery struct {
	ExpandedStatuses bool `json:"expanded_statuses"`
}

type statusQuery struct {
	expansionQuery
	Status *int `json:"status"`
}

// parseState returns the delivery state that the query selects, or "" for all. CanMatch is false for a status that never occurs.
func (q statusQuery) parseState() (state tidings.DeliveryState, canMatch bool, err error) {
	if q.Status == nil {
		return "", true, nil
	}
	for state, status := range statusesByState {
		if int(status) == *q.Status {
			return state, true, nil
		}
	}
	return "", false, validateRange("query.status", q.Status, int(statusSuccess), int(statusCanceled))
}
