package domain

import (
	"time"

	"github.com/tidings/tidings"
)

// A Job is a delivery that is loaded for one attempt.
type Job struct {
	Event        *Event
	Destination  *Destination
	OrderingHash OrderingHash
	// IsBlocked is set if an earlier delivery of its ordering group was unfinished when the job was loaded.
	IsBlocked bool
	// Generation changes when the delivery is replayed. A result of an older generation changes no state.
	Generation         Seq
	AttemptNumber      int // counting from the first attempt
	AttemptSinceReplay int // counting from the latest replay
}

// GetDeliveryKey identifies the job's delivery.
func (j *Job) GetDeliveryKey() DeliveryKey { return DeliveryKey{j.Event.Seq, j.Destination.Key} }

// GetRetryWindowStart returns when the job's retry window started: at the latest replay, or else when the event
// occurred, but no later than its acceptance.
func (j *Job) GetRetryWindowStart() time.Time {
	if j.Generation == j.Event.Seq && j.Event.OccurredAt.Before(j.Generation.GetTime()) {
		return j.Event.OccurredAt
	}
	return j.Generation.GetTime()
}

// An Outcome is how an attempt ended, independent of the transport.
type Outcome int

// The outcomes.
const (
	OutcomeUnreachable     Outcome = iota // no response, for a reason other than a timeout
	OutcomeTimedOut                       // no response within the timeout
	OutcomeInterrupted                    // cancelled by this server, so it uses no retry
	OutcomeStaleConnection                // the receiver closed a reused connection, so it uses no retry
	OutcomeSucceeded                      // the receiver accepted the message
	OutcomeRetryable                      // the receiver responded with an error
	OutcomeRejected                       // this message can never be delivered
	OutcomeDestinationGone                // no message can be delivered, so the destination is disabled
)

// IsInconclusive reports whether the outcome says nothing about the receiver, so that it counts
// against neither the delivery's retries nor the destination's health.
func (o Outcome) IsInconclusive() bool { return o == OutcomeInterrupted || o == OutcomeStaleConnection }

// An Attempt is the record of one request.
type Attempt struct {
	Outcome   Outcome // not stored
	StartedAt time.Time
	Duration  time.Duration
	Status    int
	Failure   tidings.Failure
	Error     string
	Location  string
	Response  []byte
	// IsResponseTruncated is set if Response is only a prefix.
	IsResponseTruncated bool
	// ResponseHeader is a result of EncodeResponseHeader.
	ResponseHeader []byte
}

// HasSucceeded reports whether the receiver accepted the message.
func (a *Attempt) HasSucceeded() bool { return a.Outcome == OutcomeSucceeded }

// A Result is the new state of a delivery after a job.
type Result struct {
	Job
	Attempt *Attempt // nil if the delivery failed without a request
	State   tidings.DeliveryState
	Reason  tidings.Reason
	DueAt   time.Time // of the next attempt, if the delivery is still pending

	Node                   NodeID                 // which owned the destination
	HasPrefetchedSuccessor bool                   // the next delivery of its ordering group does not wait for the commit
	Health                 *Health                // set if it changed
	DisabledReason         tidings.DisabledReason // set if the destination is to be disabled
}
