package tidings

import "time"

// A DeliveryState is the state of a delivery.
type DeliveryState string

// The delivery states. A failed delivery is a dead letter.
const (
	Pending   DeliveryState = "pending"
	Succeeded DeliveryState = "succeeded"
	Failed    DeliveryState = "failed"
)

// A Reason is the cause of a delivery's permanent failure.
type Reason string

// The causes of permanent failure.
const (
	RetriesExhausted    Reason = "retries_exhausted"
	Redirect            Reason = "redirect"
	Gone                Reason = "gone"
	Rejected            Reason = "rejected"
	UnsafeURL           Reason = "unsafe_url"
	Suppressed          Reason = "suppressed"
	DestinationDisabled Reason = "destination_disabled"
	PauseExpired        Reason = "pause_expired"
	DestinationDeleted  Reason = "destination_deleted"
	DestinationCorrupt  Reason = "destination_corrupt"
	EventCorrupt        Reason = "event_corrupt"
	EventErased         Reason = "event_erased"
	ProfileMismatch     Reason = "profile_mismatch"
	TemplateFailed      Reason = "template_failed"
	TestFailed          Reason = "test_failed"
)

// Reasons lists every Reason.
func Reasons() []Reason {
	return []Reason{RetriesExhausted, Redirect, Gone, Rejected, UnsafeURL, Suppressed, PauseExpired,
		DestinationDisabled, DestinationDeleted, DestinationCorrupt, EventCorrupt, EventErased, ProfileMismatch, TemplateFailed, TestFailed}
}

// A Failure is the reason that an attempt received no response.
type Failure string

// The reasons for receiving no response.
const (
	FailureTimeout                Failure = "timeout"
	FailureDNS                    Failure = "dns"
	FailureRefused                Failure = "connection_refused"
	FailureConnection             Failure = "connection"
	FailureTLS                    Failure = "tls"
	FailureCertificateExpired     Failure = "certificate_expired"
	FailureCertificateNotYetValid Failure = "certificate_not_yet_valid"
	FailureCertificate            Failure = "certificate_untrusted"
	FailureBlocked                Failure = "blocked_address"
	FailureToken                  Failure = "token"
	FailureProxy                  Failure = "proxy"
	FailureTemplate               Failure = "template"
	FailureInterrupted            Failure = "interrupted"
	// FailureBroker means that a broker or a bucket responded without confirming the write.
	FailureBroker Failure = "broker_error"
)

// A Delivery is the durable record of sending one event to one destination, across all attempts.
type Delivery struct {
	ID                 string        `json:"id"`
	Tenant             string        `json:"tenant"`
	EventID            string        `json:"eventId"`
	EventType          string        `json:"eventType"`
	DestinationID      string        `json:"destinationId"`
	DestinationDeleted bool          `json:"destinationDeleted,omitzero" doc:"True if the destination was deleted. Another may now have its id."`
	Withheld           bool          `json:"withheld,omitzero" doc:"True if a suppression hides the event, so that it cannot be replayed."`
	State              DeliveryState `json:"state" enum:"pending,succeeded,failed"`
	Reason             Reason        `json:"reason,omitzero"`
	Test               bool          `json:"test,omitzero"`
	Dismissed          bool          `json:"dismissed,omitzero" doc:"True if the delivery failed and is excluded from account alerts."`
	AttemptCount       int           `json:"attemptCount"`
	LastStatus         int           `json:"lastStatus,omitzero"`
	LastFailure        Failure       `json:"lastFailure,omitzero"`
	NextAttemptAt      time.Time     `json:"nextAttemptAt,omitzero"`
	BlockedBy          string        `json:"blockedBy,omitzero" doc:"The id of the delivery that must complete first."`
	CreatedAt          time.Time     `json:"createdAt"`
	Preview            *Preview      `json:"preview,omitzero" doc:"Only in a list that was requested with q or preview."`
	Attempts           []Attempt     `json:"attempts,omitzero" doc:"Oldest first. Omitted from lists."`
}

// An Attempt is one HTTP request for a delivery.
type Attempt struct {
	Number                   int               `json:"number"`
	StartedAt                time.Time         `json:"startedAt"`
	DurationMs               int64             `json:"durationMs"`
	Status                   int               `json:"status" doc:"HTTP status code, or 0 if there was no response."`
	Response                 string            `json:"response" doc:"The response body, or its start."`
	ResponseTruncated        bool              `json:"responseTruncated,omitzero" doc:"True if response is only the start of the body."`
	ResponseHeaders          map[string]string `json:"responseHeaders,omitzero" doc:"With credentials masked. After a 2xx, Date, Content-Length, Connection and Keep-Alive are omitted."`
	ResponseHeadersTruncated bool              `json:"responseHeadersTruncated,omitzero" doc:"True if headers were omitted, because they exceeded 2 KiB."`
	Location                 string            `json:"location,omitzero" doc:"The Location header of a redirect response."`
	Failure                  Failure           `json:"failure,omitzero"`
	Error                    string            `json:"error,omitzero"`
	Profile                  string            `json:"profile"`
	RequestID                string            `json:"requestId,omitzero" doc:"The delivery id sent in this request."`
}

// A DeliveryQuery selects deliveries, newest event first.
type DeliveryQuery struct {
	Paging
	State       DeliveryState `json:"state,omitzero" enum:"pending,succeeded,failed"`
	Reason      Reason        `json:"reason,omitzero"`
	DeadLetters bool          `json:"deadLetters,omitzero" doc:"Only the failed deliveries that need action: no tests, account alerts or dismissed ones."`
	Destination string        `json:"destination,omitzero"`
	Event       string        `json:"event,omitzero"`
	Since       time.Time     `json:"since,omitzero"`
	Until       time.Time     `json:"until,omitzero"`
	Text        string        `json:"q,omitzero" doc:"Text that the event's data contains, in any letter case."`
	Preview     bool          `json:"preview,omitzero" doc:"Include a preview of the event's data. q implies this."`
}
