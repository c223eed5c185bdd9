package domain

import (
	"strings"
	"time"

	"github.com/tidings/tidings"
)

// ShareWaitTimeout is how long a request waits for its tenant's share of a resource.
// It exceeds the timeouts after which a stalled client loses its memory, so that such a client causes no rejection of another.
const ShareWaitTimeout = 15 * time.Second

// NewShareExhaustedProblem returns the problem for a caller that is beyond its share of resource, such as "long_polls".
func NewShareExhaustedProblem(resource string) *tidings.Problem {
	return NewProblem(tidings.CodeRateLimited, "the share of the server's %s for this tenant or key is in use: send fewer concurrent requests, and retry shortly",
		strings.ReplaceAll(resource, "_", " "))
}
