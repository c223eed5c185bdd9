package egress

import (
	"errors"
	"strings"

	"golang.org/x/net/http2"
)

// protocolErrorCauses maps the text of net/http's errors, which have no exported types, to a cause that quotes no received bytes.
var protocolErrorCauses = []struct{ errorText, cause string }{
	{"too many transfer encodings", "it has more than one Transfer-Encoding header"},
	{"unsupported transfer encoding", "its Transfer-Encoding is not chunked"},
	{"multiple Content-Length", "it has Content-Length headers with different values"},
	{"bad Content-Length", "its Content-Length is not a number"},
	{"invalid empty Content-Length", "its Content-Length is empty"},
	{"bad trailer key", "its Trailer header names a field that cannot be a trailer"},
	{"malformed MIME header", "a header line has no colon, or an invalid character"},
	{"malformed HTTP", "it does not start with a status line such as HTTP/1.1 200 OK"},
	{"response headers exceeded", "its headers exceed 64 KiB"},
	{"header list larger than", "its headers exceed 64 KiB"},
	{"malformed response from server", "its :status is missing or not a number"},
	{"invalid header field", "a header name or value has an invalid character"},
	{"connection error: ", "it violates HTTP/2 framing"},
}

// describeProtocolError returns "" unless the receiver sent an invalid response or reset the HTTP/2 stream.
func describeProtocolError(err error) string {
	text := err.Error()
	for _, candidate := range protocolErrorCauses {
		if strings.Contains(text, candidate.errorText) {
			return "the response was not valid HTTP: " + candidate.cause
		}
	}
	if streamError, ok := errors.AsType[http2.StreamError](err); ok {
		return "the HTTP/2 stream was reset with " + streamError.Code.String()
	}
	return ""
}

// isHTTP1RequiredError reports whether an HTTP/2 error is HTTP_1_1_REQUIRED, with which a receiver declines a request
// without processing it. It matches text, because net/http has no exported type for the code of a GOAWAY frame.
func isHTTP1RequiredError(err error) bool {
	return strings.Contains(err.Error(), http2.ErrCodeHTTP11Required.String())
}
