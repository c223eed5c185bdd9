package forwarder

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/tidings/tidings/internal/cli/signaturecheck"
	"github.com/tidings/tidings/internal/platform/terminal"
	"github.com/tidings/tidings/receiver"
)

// NewHandler returns a handler that verifies each request, and prints its event or the cause of its rejection. The response
// contains only the status.
func NewHandler(checker signaturecheck.Checker, out io.Writer) http.Handler {
	var mu sync.Mutex // prevents interleaved output, and limits the diagnosis of invalid requests to one core
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := readBody(w, r)
		mu.Lock()
		defer mu.Unlock()
		report := signaturecheck.Report{Err: err}
		if err == nil {
			report = checker.CheckRequest(signaturecheck.Request{Target: r.RequestURI, Header: r.Header, Body: body}, time.Now())
		}
		if report.Err == nil {
			PrintEntry(out, "verified  "+FormatEventSummary(report.Event), terminal.FormatIndentedJSON(report.Event.Event))
			w.WriteHeader(http.StatusNoContent)
			return
		}
		status := receiver.Status(report.Err)
		PrintEntry(out, fmt.Sprintf("rejected with %d: %v", status, report.Err), report.Causes...)
		http.Error(w, http.StatusText(status), status)
	})
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return nil, receiver.ErrMethod
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, receiver.DefaultMaxBody))
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		return nil, fmt.Errorf("%w: the limit is %d bytes", receiver.ErrTooLarge, receiver.DefaultMaxBody)
	}
	return body, err
}
