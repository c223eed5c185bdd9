package httpapi

import (
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

// openBody returns the decoded body of r and its length, which is -1 if it is unknown. The caller limits the decoded size.
func openBody(w http.ResponseWriter, r *http.Request, maxBytes int64) (body io.Reader, length int64, err error) {
	encoded := r.Body
	if r.ContentLength < 0 || r.ContentLength > maxUnreservedBytes {
		encoded = newDeadlineBody(w, r.Body)
	}
	switch strings.ToLower(strings.Join(r.Header["Content-Encoding"], ",")) {
	case "", "identity":
		return encoded, r.ContentLength, nil
	case "gzip", "x-gzip":
		// The encoded size is limited too, because any number of empty blocks decodes to nothing.
		return &gzipBody{encoded: http.MaxBytesReader(nil, encoded, maxBytes)}, -1, nil
	default:
		return nil, 0, domain.NewFieldProblem(tidings.CodeMalformed, "Content-Encoding", "is not supported: use gzip, or send the body uncompressed")
	}
}

// A gzipBody decompresses a request body. Its errors, other than io.EOF, are problems.
type gzipBody struct {
	encoded io.Reader
	decoder *gzip.Reader // nil until the first Read
}

func (b *gzipBody) Read(p []byte) (byteCount int, err error) {
	if b.decoder == nil {
		b.decoder, err = gzip.NewReader(b.encoded)
	}
	if err == nil {
		byteCount, err = b.decoder.Read(p)
	}
	if sizeErr, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return byteCount, newBodyTooLargeError(sizeErr.Limit)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return byteCount, domain.NewFieldProblem(tidings.CodeMalformed, "Content-Encoding", "is gzip, but the body is corrupt, truncated or not compressed")
	}
	return byteCount, err
}
