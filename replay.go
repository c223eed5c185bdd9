package tidings

import "time"

// Include selects the deliveries that a range replay covers.
type Include string

// The values of Include. A delivery is missing if the event matches the destination's current
// subscription but was never routed to it. IncludePending makes the deliveries that wait for a retry due now.
const (
	IncludeFailed  Include = "failed"
	IncludeMissing Include = "missing"
	IncludePending Include = "pending"
	IncludeAll     Include = "all"
)

// A JobState is the state of a background job.
type JobState string

// The states of a replay or a suppression.
const (
	Running   JobState = "running"
	Done      JobState = "done"
	Cancelled JobState = "cancelled"
)

// A ReplayRange is a request to resend the deliveries in a time range.
type ReplayRange struct {
	Since            time.Time `json:"since"`
	Until            time.Time `json:"until,omitzero" doc:"Default: now."`
	Destination      string    `json:"destination,omitzero"`
	AllTenants       bool      `json:"allTenants,omitzero"`
	Reason           Reason    `json:"reason,omitzero" doc:"Only deliveries that failed for this reason."`
	Include          Include   `json:"include,omitzero" enum:"failed,missing,pending,all"`
	IncludeDismissed bool      `json:"includeDismissed,omitzero" doc:"With include: failed, also send the dismissed deliveries."`
	DryRun           bool      `json:"dryRun,omitzero" doc:"Count the deliveries without sending them."`
	Dismiss          bool      `json:"dismiss,omitzero" doc:"Dismiss the failed deliveries instead of sending them."`
}

// A Replay is a range replay and its progress.
type Replay struct {
	ID     string `json:"id"`
	Tenant string `json:"tenant,omitzero"`
	ReplayRange
	State     JobState  `json:"state" enum:"running,done,cancelled"`
	Count     int64     `json:"count" doc:"Deliveries replayed so far, or counted in a dry run."`
	Succeeded int64     `json:"succeeded" doc:"Replayed deliveries that have succeeded."`
	Failed    int64     `json:"failed" doc:"Replayed deliveries that have failed permanently."`
	Pending   int64     `json:"pending" doc:"Replayed deliveries with no outcome yet. It can be above 0 after the state is done."`
	Progress  float64   `json:"progress" doc:"The completed fraction of the range, from 0 to 1."`
	CreatedAt time.Time `json:"createdAt"`
}
