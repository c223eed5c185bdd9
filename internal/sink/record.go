package sink

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/egress"
)

const (
	// OrderingKeyHeader carries Record.Key to a broker that has no field for it.
	OrderingKeyHeader = "tidings-ordering-key"
	// recordTarget is the $target of a profile's signature, where there is no request path.
	recordTarget = "/"

	maxBrokerErrorBytes = 512
)

// A Record is one attempt's message for a broker or a bucket.
type Record struct {
	Request
	Event   *domain.Event
	Profile *profile.Profile
	// ID is the same for each retry of a delivery and changes with a replay, so that a broker can discard duplicates.
	ID string
	// Key is the partition key, or "" if the event is unordered.
	Key string
}

// GetSize returns the bytes of the record's body, key and headers.
func (r *Record) GetSize() int {
	size := len(r.Body) + len(r.Key)
	for name, values := range r.Header {
		size += len(name) + len(values[0])
	}
	return size
}

// A BrokerError is a refusal that the broker sent, as opposed to a failure of the connection.
type BrokerError struct {
	Message string
	// IsPermanent is set if the same record would always be refused.
	IsPermanent bool
}

func (e *BrokerError) Error() string { return e.Message }

// A recordRenderer is the part of a Sink that all kinds with Descriptor.IsBroker share.
type recordRenderer struct {
	descriptor Descriptor
	config     Config
}

// RenderRequest implements Sink.
func (r *recordRenderer) RenderRequest(message *Message) Request {
	request := RenderSignedRequest(message, recordTarget)
	request.addCustomHeaders(r.config.Headers, message.Profile)
	return request
}

func (r *recordRenderer) renderRecord(message *Message) *Record {
	job := message.Job
	return &Record{
		Request: r.RenderRequest(message),
		Event:   job.Event,
		Profile: message.Profile,
		ID:      job.GetDeliveryKey().FormatID() + "-" + strconv.FormatInt(int64(job.Generation), 36),
		Key:     getPartitionKey(job),
	}
}

func getPartitionKey(job *domain.Job) string {
	switch event := job.Event; {
	case event.OrderingKey != "":
		return event.OrderingKey
	case event.OrderingHash != 0: // a condition's event, or one that was stored without its key
		return strconv.FormatUint(uint64(event.OrderingHash), 16)
	case job.Destination.Ordered:
		return job.Destination.ID
	default:
		return ""
	}
}

// newRecordResult converts the result of a write. A confirmed write has status 200, so that
// every report and metric counts it as it counts a webhook's success.
func (r *recordRenderer) newRecordResult(ctx context.Context, receipt string, err error) Result {
	if err == nil {
		return Result{Outcome: domain.OutcomeSucceeded, Status: http.StatusOK, Response: []byte(r.sanitizeBrokerText(receipt))}
	}
	brokerError, isRefusal := errors.AsType[*BrokerError](err)
	if !isRefusal {
		failure, message := egress.ClassifyStreamError(ctx, err)
		return Result{Outcome: getFailureOutcome(failure), Failure: failure, Error: message}
	}
	result := Result{Outcome: domain.OutcomeRetryable, Failure: tidings.FailureBroker, Error: r.sanitizeBrokerText(brokerError.Message)}
	if brokerError.IsPermanent {
		result.Outcome, result.Reason = domain.OutcomeRejected, tidings.Rejected
	}
	return result
}

// sanitizeBrokerText makes received text safe to store. A broker may echo a credential.
func (r *recordRenderer) sanitizeBrokerText(text string) string {
	for _, field := range r.descriptor.Fields {
		if secret := r.config.Fields[field.Name]; field.IsSecret && secret != "" {
			text = strings.ReplaceAll(text, secret, tidings.Masked)
		}
	}
	for _, value := range r.config.Headers {
		if len(value) >= len(tidings.Masked) { // a shorter value would match unrelated text
			text = strings.ReplaceAll(text, value, tidings.Masked)
		}
	}
	return strings.Map(func(c rune) rune { // also replaces invalid UTF-8
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, text[:min(len(text), maxBrokerErrorBytes)])
}

// checkTLSOnlyAuth rejects the authentication types that only HTTP receivers have.
func checkTLSOnlyAuth(kind tidings.Kind, auth *tidings.Auth) error {
	if auth != nil && auth.Type != "" && auth.Type != tidings.AuthCertificate {
		return &egress.FieldError{Field: "auth.type",
			Message: "the kind " + string(kind) + " uses auth only for a client certificate and a CA: set its other credentials in config"}
	}
	return nil
}
