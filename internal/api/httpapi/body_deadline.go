package httpapi

import (
	"io"
	"net/http"
	"time"
)

const (
	// BodyTimeout bounds the upload of a whole request.
	BodyTimeout = time.Minute
	// bodyStallTimeout bounds each pause in the upload of a large body, after which the client loses its memory.
	bodyStallTimeout = 10 * time.Second
)

// A deadlineBody applies bodyStallTimeout to each read of a request body.
// Setting a deadline fails only if the connection is closed, and then so does the read.
type deadlineBody struct {
	io.ReadCloser
	controller *http.ResponseController
	deadline   time.Time
	err        error
}

func newDeadlineBody(w http.ResponseWriter, body io.ReadCloser) *deadlineBody {
	return &deadlineBody{ReadCloser: body, controller: http.NewResponseController(w), deadline: time.Now().Add(BodyTimeout)}
}

func (b *deadlineBody) Read(p []byte) (byteCount int, _ error) {
	if b.err != nil {
		return 0, b.err // after the body, a read deadline would cancel the request's context
	}
	_ = b.controller.SetReadDeadline(time.Now().Add(min(bodyStallTimeout, time.Until(b.deadline))))
	if byteCount, b.err = b.ReadCloser.Read(p); b.err == nil {
		_ = b.controller.SetReadDeadline(b.deadline) // a wait for memory is not a stall of the client
	}
	return byteCount, b.err
}
