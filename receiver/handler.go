package receiver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidings/tidings/internal/contract/profile"
)

// Errors for rejected requests. No error message includes content from an unverified request.
var (
	// ErrMalformed (400) means that a header is missing or invalid, or that the signed body violates the profile.
	ErrMalformed = profile.ErrMalformed
	// ErrStale (400) means that the signed timestamp is outside Config.Tolerance.
	ErrStale = profile.ErrStale
	// ErrSignature (401) means that none of the secrets verifies a signature.
	ErrSignature = profile.ErrSignature
	// ErrInvalid (400) means that Config.Validate rejected the event.
	ErrInvalid = errors.New("invalid event")
	// ErrTooLarge (413) means that the body exceeds Config.MaxBody.
	ErrTooLarge = errors.New("body too large")
	// ErrMethod (405) means that the request method is not POST.
	ErrMethod = errors.New("the request method must be POST")
)

// maxPreallocation limits the buffer allocated from Content-Length before the body is read.
const maxPreallocation = 128 << 10

// Handler verifies each request and passes its event to accept, which may retain it. It responds with
// 204 if accept returns nil, and otherwise with 500, so that the sender retries.
//
// The accept function must tolerate duplicate events and return within the profile's timeout.
// The Store method of an inbox does both.
func (r *Receiver) Handler(accept func(context.Context, Event) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		event, err := r.Verify(req)
		if err != nil {
			if errors.Is(err, ErrMethod) {
				w.Header().Set("Allow", http.MethodPost)
			}
			http.Error(w, err.Error(), Status(err))
			return
		}
		if err := accept(req.Context(), event); err != nil {
			r.log.ErrorContext(req.Context(), "webhook accept function failed", "key", event.Key, "delivery", event.Delivery.ID, "error", err)
			http.Error(w, "the event was not accepted: retry the request", http.StatusInternalServerError)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	})
}

// Verify reads the body of req, verifies its timestamp and signature, and only then parses it. It is for
// frameworks that have their own handler type; on error, respond with Status(err).
func (r *Receiver) Verify(req *http.Request) (Event, error) {
	if req.Method != http.MethodPost {
		return Event{}, ErrMethod
	}
	body, err := r.readBody(req)
	if err != nil {
		return Event{}, err
	}
	if err := r.checkSignature(req, body); err != nil {
		return Event{}, err
	}
	received, err := r.profile.UnwrapEvent(req.Header, body)
	if err != nil {
		return Event{}, err
	}
	event := convertToEvent(received)
	if event.ID == "" && r.profile.Signature.Signed.UsesVariable(profile.VarID) {
		// Other Standard Webhooks senders put the event id only in a signed header.
		if id := req.Header.Get(r.profile.FindVariableHeader(profile.VarID)); id != "" {
			event.ID, event.Key = id, id
		}
	}
	if err := r.Validate(event); err != nil {
		return Event{}, err
	}
	return event, nil
}

// Status returns the HTTP status code for an error returned by Verify.
func Status(err error) int {
	switch {
	case errors.Is(err, ErrSignature):
		return http.StatusUnauthorized
	case errors.Is(err, ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, ErrMethod):
		return http.StatusMethodNotAllowed
	default:
		return http.StatusBadRequest
	}
}

func (r *Receiver) readBody(req *http.Request) ([]byte, error) {
	if req.ContentLength > r.maxBody {
		return nil, r.newTooLargeError()
	}
	if req.Body == nil {
		return nil, nil
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(req.ContentLength, 0), maxPreallocation)+bytes.MinRead))
	size, err := body.ReadFrom(http.MaxBytesReader(nil, req.Body, r.maxBody))
	if _, isOverLimit := errors.AsType[*http.MaxBytesError](err); isOverLimit {
		return nil, r.newTooLargeError()
	}
	if err != nil || size < req.ContentLength {
		return nil, fmt.Errorf("%w: the body is truncated, or a middleware has already read it", ErrMalformed)
	}
	return body.Bytes(), nil
}

func (r *Receiver) newTooLargeError() error {
	return fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, r.maxBody)
}

func (r *Receiver) checkSignature(req *http.Request, body []byte) error {
	verifyTarget := func(target string) error {
		return r.profile.VerifyRequestWithTolerance(req.Header, r.pathPrefix+target, body, *r.keys.Load(), r.now(), r.tolerance)
	}
	// RequestURI is the original request target; routers rewrite only req.URL.
	target := req.RequestURI
	if !strings.HasPrefix(target, "/") {
		target = req.URL.RequestURI()
	}
	err := verifyTarget(target)
	if path, _, _ := strings.Cut(target, "?"); errors.Is(err, ErrSignature) && path == "/" && r.pathPrefix != "" {
		return verifyTarget(target[1:]) // stripping /hooks maps both /hooks/ and /hooks to "/"
	}
	return err
}
