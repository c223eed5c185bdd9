package domain

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tidings/tidings"
)

// The limits on the response headers that are stored with an attempt.
const (
	maxResponseHeaderBytes      = 2048
	maxResponseHeaderValueBytes = 512
	// truncationMark ends a value that is cut. As the last line, it stands for the headers that did not fit.
	truncationMark = "…"
)

// A header may hold a credential if a word of its canonical name starts or ends with one of credentialNameParts.
var credentialNameParts = []string{"Cookie", "Auth", "Token", "Secret", "Key", "Pass", "Session", "Signature", "Credential", "Jwt", "Csrf", "Xsrf"}

// EncodeResponseHeader returns one line for each value of header, sorted by name, within maxResponseHeaderBytes.
// It masks credentials, and any echo of one of customHeaders. After a success it omits the headers
// that only describe the connection, so that a bare response stores and allocates nothing.
func EncodeResponseHeader(header http.Header, customHeaders map[string]string, hasSucceeded bool) []byte {
	names, size := make([]string, 0, 32), 0
	for name, values := range header {
		if hasSucceeded && (name == "Date" || name == "Content-Length" || name == "Connection" || name == "Keep-Alive") {
			continue
		}
		names = append(names, name)
		for _, value := range values {
			size += len(name) + len(value) + len(":\n")
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	encoded := make([]byte, 0, min(size, maxResponseHeaderBytes))
	for _, name := range names {
		for _, value := range header[name] {
			if isCredentialHeader(name, customHeaders) {
				value = tidings.Masked
			} else if len(value) > maxResponseHeaderValueBytes {
				value = value[:maxResponseHeaderValueBytes] + truncationMark
			}
			if len(encoded)+len(name)+len(value)+len(":\n"+truncationMark) > maxResponseHeaderBytes {
				return append(encoded, truncationMark...)
			}
			encoded = append(append(append(append(encoded, name...), ':'), value...), '\n')
		}
	}
	return encoded
}

func isCredentialHeader(name string, customHeaders map[string]string) bool {
	for customName := range customHeaders {
		if strings.EqualFold(name, customName) {
			return true
		}
	}
	if name == "Www-Authenticate" { // a challenge, which explains a 401
		return false
	}
	for word := range strings.SplitSeq(name, "-") {
		for _, part := range credentialNameParts {
			if strings.HasPrefix(word, part) || len(word) > len(part) && strings.EqualFold(word[len(word)-len(part):], part) {
				return true
			}
		}
	}
	return false
}

// DecodeResponseHeader reverses EncodeResponseHeader. It joins the values of one name with commas.
func DecodeResponseHeader(encoded string) (valuesByName map[string]string, isTruncated bool) {
	if encoded == "" {
		return nil, false
	}
	valuesByName = map[string]string{}
	for line := range strings.Lines(encoded) {
		name, value, isHeader := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		if !isHeader {
			return valuesByName, true
		}
		if previous, isRepeated := valuesByName[name]; isRepeated {
			value = previous + ", " + value
		}
		valuesByName[name] = value
	}
	return valuesByName, false
}
