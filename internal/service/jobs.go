package service

import (
	"time"

	"github.com/tidings/tidings/internal/engine/maintenance"
)

// inlineStepTimeout bounds how long a request runs the job that it created, so that a small job is done by the time of the response.
const inlineStepTimeout = 250 * time.Millisecond

// runInitialStepsInline ignores errors, because the scheduler retries the step and runs the remaining ones.
func runInitialStepsInline(step func() (hasMore bool, err error)) {
	deadline := time.Now().Add(inlineStepTimeout)
	for time.Now().Before(deadline) {
		hasMore, err := step()
		if !hasMore || err != nil {
			return
		}
	}
}

// ListAlertKinds returns the names of the condition kinds of account alerts.
func ListAlertKinds() []string { return maintenance.ListAlertKinds() }
