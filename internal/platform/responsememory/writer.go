package responsememory

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// A client must accept each chunk of a large response within WriteTimeout, or it is disconnected and its memory is released.
const (
	WriteTimeout = 10 * time.Second
	chunkBytes   = 64 << 10
)

// idleTimeout bounds the time between two writes of a streamed response, and its final flush.
const idleTimeout = time.Minute

// TrackResponse returns the writer and the request that a handler must use. The caller must call release after the handler.
func TrackResponse(w http.ResponseWriter, r *http.Request) (_ http.ResponseWriter, _ *http.Request, release func()) {
	writer := &trackedWriter{ResponseWriter: w, deadlineOffset: maxUnchargedBytes, isStreaming: true}
	ctx := context.WithValue(r.Context(), contextKey{}, &writer.account)
	return writer, r.WithContext(ctx), func() { writer.account.setByteCount(0) }
}

type trackedWriter struct {
	http.ResponseWriter
	account      account
	writtenBytes int
	// deadlineOffset is the value of writtenBytes up to which the current write deadline applies.
	deadlineOffset int
	isStreaming    bool
}

// Unwrap is for http.ResponseController.
func (w *trackedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// WriteHeader replaces the estimate of the steps with the Content-Length, if there is one: all else that they read is garbage by now.
func (w *trackedWriter) WriteHeader(status int) {
	if length, err := strconv.Atoi(w.Header().Get("Content-Length")); err == nil {
		w.account.setByteCount(length)
		w.isStreaming = false
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *trackedWriter) Write(data []byte) (totalCount int, _ error) {
	for chunk := range slices.Chunk(data, chunkBytes) {
		if w.writtenBytes += len(chunk); w.writtenBytes > w.deadlineOffset {
			w.setDeadline(WriteTimeout)
			w.deadlineOffset = w.writtenBytes + chunkBytes - len(chunk)
		}
		byteCount, err := w.ResponseWriter.Write(chunk)
		if totalCount += byteCount; err != nil {
			return totalCount, err
		}
	}
	// The deadline must not expire while a streaming handler reads its next page.
	if w.isStreaming && w.writtenBytes > maxUnchargedBytes {
		w.setDeadline(idleTimeout)
		w.deadlineOffset = w.writtenBytes
	}
	return totalCount, nil
}

func (w *trackedWriter) setDeadline(timeout time.Duration) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(timeout)) // if this fails, so does the next write
}
