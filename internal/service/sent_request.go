package service

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// A SentRequest is the request of an attempt, with credentials masked. It is rendered on demand, because requests are not stored.
type SentRequest struct {
	URL    string
	Header http.Header
	Body   []byte
	// IsForBroker is set if Header and Body were sent as a message or an object, not as a POST to URL.
	IsForBroker bool
	// HasConfigChanged is set if the destination's credentials or profile changed after the attempt.
	// The URL and the custom headers are then the current ones, and the signature is masked.
	HasConfigChanged bool
	// UnavailableReason, if not empty, is the reason why the request cannot be rendered.
	UnavailableReason string
}

// RenderSentRequest returns the request of the attempt at attemptIndex in the Attempts of a delivery.
func (s *Service) RenderSentRequest(ctx context.Context, caller auth.Caller, deliveryID string, attemptIndex int) (SentRequest, error) {
	reader := s.newReader(ctx, caller)
	storedDelivery, err := getAuthorizedDelivery(reader, caller, deliveryID)
	if err != nil {
		return SentRequest{}, err
	}
	attempts, err := reader.ListAttempts(storedDelivery)
	if err != nil {
		return SentRequest{}, err
	}
	if attemptIndex < 0 || attemptIndex >= len(attempts) {
		return SentRequest{}, domain.NewNotFoundError("attempt")
	}
	event, err := reader.GetEventBySeq(storedDelivery.Key.Event)
	if err != nil {
		return SentRequest{}, err
	}
	stored, err := reader.GetDestinationByKey(storedDelivery.Key.Destination)
	switch {
	case store.IsNotFound(err):
		return SentRequest{UnavailableReason: "its destination was deleted"}, nil
	case err != nil:
		return SentRequest{}, err
	case event.Data == nil && event.Class != domain.ClassTest:
		return SentRequest{UnavailableReason: "its event was erased or cannot be read"}, nil
	}
	return s.renderAttemptRequest(stored.Destination, event.Event, attempts[attemptIndex], caller.HasPermission(auth.ReadSecrets)), nil
}

func (s *Service) renderAttemptRequest(destination *domain.Destination, event *domain.Event, attempt store.Attempt, showsSecrets bool) SentRequest {
	attemptProfile, ok := s.catalog.GetProfile(attempt.Profile)
	if !ok {
		return SentRequest{UnavailableReason: "its profile is no longer in the catalog"}
	}
	credentials := &destination.Credentials
	request := SentRequest{URL: credentials.URL, HasConfigChanged: attempt.Revision <= credentials.LastReplacedRevision}
	if request.HasConfigChanged {
		// The current secret may be invalid for attemptProfile. Any valid one will do, because the signature is masked.
		destination.Profile = attemptProfile.Name
		credentials.Secret, credentials.PreviousSecrets = attemptProfile.NewSecret(), nil
	}
	prepared := s.sender.PrepareDestination(destination)
	if prepared.MissingCapability != "" {
		return SentRequest{UnavailableReason: "this node lacks the " + string(prepared.MissingCapability)}
	}
	if prepared.RejectReason != "" {
		return SentRequest{UnavailableReason: "its destination is corrupt, or its URL is no longer allowed"}
	}
	request.IsForBroker = prepared.Descriptor.IsBroker
	job := &domain.Job{Event: event, Destination: destination, AttemptNumber: attempt.Number}
	request.Header, request.Body = s.sender.RenderRequest(prepared, job, attempt.StartedAt)
	for name := range request.Header {
		_, isCustom := credentials.Headers[name]
		if isCustom || ((request.HasConfigChanged || !showsSecrets) && isSignatureHeader(attemptProfile, name)) {
			request.Header[name] = []string{tidings.Masked}
		}
	}
	if !showsSecrets {
		request.URL = maskURLQuery(request.URL)
		if credentials.Template != nil {
			request.Body = []byte(tidings.Masked)
		}
	}
	if credentials.SetsAuthorizationHeader() {
		request.Header["Authorization"] = []string{tidings.Masked}
	}
	if s.sinks.GetDescriptor(destination.Kind).IsURLSecret {
		parsedURL, _ := url.Parse(request.URL) // validated by PrepareDestination
		request.URL = parsedURL.Scheme + "://" + parsedURL.Host + "/" + tidings.Masked
	}
	return request
}

func isSignatureHeader(signingProfile *profile.Profile, name string) bool {
	return slices.ContainsFunc(signingProfile.ListSignatureHeaders(), func(header string) bool { return strings.EqualFold(header, name) })
}
