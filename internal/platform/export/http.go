package export

import (
	"mime"
	"net/http"
	"time"
)

// writeTimeout limits each write, in place of the server's limit on the whole response.
const writeTimeout = time.Minute

// failureLine ends a partial file. A proxy that uses HTTP/1.0 cannot distinguish an aborted response from a complete one.
const failureLine = "\nERROR: the export failed, and this file is incomplete\n"

// ServeContent sends the file as an attachment. If it returns an error, it has written nothing.
// After a later error it calls reportError and writes failureLine, unless the client caused it, and aborts the response,
// so that no client takes a partial file for a complete one.
func (f File) ServeContent(w http.ResponseWriter, reportError func(error)) error {
	response := &attachmentWriter{response: w, file: f}
	switch err := f.WriteContent(response); {
	case err == nil:
		_, _ = response.Write(nil) // an empty file also has headers; fails only if the client has disconnected
		return nil
	case !response.isStarted:
		return err
	case !response.hasWriteFailed:
		reportError(err)
		_, _ = response.Write([]byte(failureLine)) // this and Flush fail only if the client has disconnected
		_ = http.NewResponseController(w).Flush()
	}
	panic(http.ErrAbortHandler)
}

// An attachmentWriter sets the headers at the first write, so that an earlier error can still be sent with its own status.
type attachmentWriter struct {
	response                  http.ResponseWriter
	file                      File
	isStarted, hasWriteFailed bool
}

func (w *attachmentWriter) Write(data []byte) (int, error) {
	if !w.isStarted {
		w.isStarted = true
		header := w.response.Header()
		header.Set("Content-Type", JSONLinesMediaType)
		if w.file.format == CSV {
			header.Set("Content-Type", CSVMediaType+"; charset=utf-8")
		}
		header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": w.file.name}))
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
	}
	_ = http.NewResponseController(w.response).SetWriteDeadline(time.Now().Add(writeTimeout)) // if unsupported, the server's limit applies
	n, err := w.response.Write(data)
	w.hasWriteFailed = err != nil
	return n, err
}
