package sink

import (
	"net/http"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/egress"
)

// ValidateHTTPConfig implements Driver.ValidateConfig for a kind that sends HTTP requests.
// normalizeURL, if not nil, applies the kind's own rules to a URL that client has accepted.
func ValidateHTTPConfig(client *egress.Client, config Config, normalizeURL func(string) (string, error)) (Config, error) {
	checkedURL, err := client.CheckURL(config.URL)
	if err != nil {
		return Config{}, err
	}
	config.URL = checkedURL.String()
	if normalizeURL != nil {
		config.URL, err = normalizeURL(config.URL)
		if err != nil {
			return Config{}, &egress.FieldError{Field: "url", Message: err.Error()}
		}
	}
	// This checks the URL again, because normalizeURL may have made it longer than the limit.
	if _, err := client.NewTarget(config.URL, config.Auth); err != nil {
		return Config{}, err
	}
	return config, nil
}

// defaultAccept is sent because some firewalls reject a request with no Accept header.
var defaultAccept = []string{"*/*"}

// addCustomHeaders adds the destination's headers, except those that p sets: the profile may have been edited
// since they were validated.
func (r Request) addCustomHeaders(headers map[string]string, p *profile.Profile) {
	for name, value := range headers {
		if !p.OwnsHeader(name) {
			r.Header[name] = []string{value}
		}
	}
}

// CompleteHeaders adds the destination's headers, and then defaultAccept, unless they or p have set Accept.
func (r Request) CompleteHeaders(headers map[string]string, p *profile.Profile) {
	r.addCustomHeaders(headers, p)
	for name := range r.Header {
		if strings.EqualFold(name, "Accept") { // names keep the case in which they were configured
			return
		}
	}
	r.Header["Accept"] = defaultAccept
}

// ToEgressRequest combines the request with the connection settings of message.
func (r Request) ToEgressRequest(message *Message) egress.Request {
	return egress.Request{Header: r.Header, Body: r.Body, Timeout: message.Timeout, RequiresNewConnection: message.RequiresNewConnection}
}

// NewHTTPResult converts response to a Result by the rules that all HTTP kinds share.
// An error status is retryable, unless the driver then overrides the Outcome.
func NewHTTPResult(response egress.Response, rules profile.ResponseRules) Result {
	result := Result{Status: response.Status, Failure: response.Failure, Error: response.Error, Response: response.Body, ResponseHeader: response.Header,
		IsResponseTruncated: response.IsTruncated}
	isRedirect := response.Status/100 == 3
	if isRedirect {
		result.Location = response.Header.Get("Location")
	}
	switch {
	case response.IsStaleConnection:
		result.Outcome = domain.OutcomeStaleConnection
	case response.Status == 0:
		result.Outcome = getFailureOutcome(response.Failure)
	case response.Status/100 == 2:
		result.Outcome = domain.OutcomeSucceeded
	case isRedirect && rules.FailsOnRedirect:
		result.Outcome, result.Reason = domain.OutcomeRejected, tidings.Redirect
	case response.Status == http.StatusGone && rules.DisablesOnGone:
		result.Outcome = domain.OutcomeDestinationGone
	default:
		result.Outcome = domain.OutcomeRetryable
	}
	return result
}

// getFailureOutcome returns the outcome of an attempt that received no response.
func getFailureOutcome(failure tidings.Failure) domain.Outcome {
	switch failure {
	case tidings.FailureInterrupted:
		return domain.OutcomeInterrupted
	case tidings.FailureTimeout:
		return domain.OutcomeTimedOut
	default:
		return domain.OutcomeUnreachable
	}
}
