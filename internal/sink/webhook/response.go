package webhook

import (
	"net/http"
	"time"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/sink"
)

func classifyResponse(response egress.Response, rules profile.ResponseRules, receivedAt time.Time) sink.Result {
	result := sink.NewHTTPResult(response, rules)
	if isBackpressureStatus(response.Status) {
		result.RetryAfter = min(sink.ParseRetryAfter(response.Header.Get("Retry-After"), receivedAt), rules.MaxRetryAfter)
	}
	return result
}

func isBackpressureStatus(status int) bool {
	return status == http.StatusTooManyRequests || (status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout)
}
