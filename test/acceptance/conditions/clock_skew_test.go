package conditions_test

import (
	"fmt"
	"testing"
	"time"
)

func TestOccurredAt_BeyondClockSkew_IsRejectedByEveryOperation(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		for _, operation := range []struct{ requestLine, bodyFormat, field string }{
			{"POST /v1/events", `{"type":"a.b","data":{},"occurredAt":%q}`, "occurredAt"},
			{"POST /v1/events/batch", `{"events":[{"type":"a.b","data":{},"occurredAt":%q}]}`, "events[0].occurredAt"},
			{"PUT /v1/conditions/alert/k", `{"data":` + alertData + `,"occurredAt":%q}`, "occurredAt"},
			{"POST /v1/conditions/alert/k/close", `{"occurredAt":%q}`, "occurredAt"},
		} {
			for offset, isRejected := range map[time.Duration]bool{15 * time.Minute: false, 17 * time.Minute: true, 45 * 365 * 24 * time.Hour: true} {
				body := fmt.Sprintf(operation.bodyFormat, tenant.getTime().Add(offset).Format(time.RFC3339))
				response := tenant.server.SendRequest(operation.requestLine+"?tenant=acme", body)
				isExpected := response.Status/100 == 2
				if isRejected {
					isExpected = response.Status == 422 && getMemberText([]byte(response.Body), "field") == operation.field
				}
				if !isExpected {
					t.Errorf("%s with offset=%v: status=%d body=%s, expected isRejected=%t", operation.requestLine, offset, response.Status, response.Body, isRejected)
				}
			}
		}
	})
}
