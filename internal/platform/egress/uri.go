package egress

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
)

// Characters other than letters and digits that neither net/url nor receivers' URL parsers re-encode.
const (
	unescapedPathCharacters  = "-._~!$&()*+,;=:@/[]%'"
	unescapedQueryCharacters = "-._~!$&()*+,;=:@/[]%?"
)

// normalizeRequestURI encodes the path and query of u so that a receiver's URL parser
// changes neither, because some profiles sign them.
func normalizeRequestURI(u *url.URL) (*url.URL, *FieldError) {
	// RawPath is the path as it was written, unless that is Path's default encoding.
	uri := removeDotSegments(encodePercentEscapes(cmp.Or(u.RawPath, u.EscapedPath()), unescapedPathCharacters))
	if strings.HasPrefix(uri, "//") {
		return nil, newMalformedURLError("the path starts with two slashes, which receivers parse as a host: remove one")
	}
	if u.RawQuery != "" {
		uri += "?" + encodePercentEscapes(u.RawQuery, unescapedQueryCharacters)
	}
	_, queryErr := url.QueryUnescape(u.RawQuery)
	normalized, err := url.Parse(uri)
	if err != nil || queryErr != nil {
		return nil, newMalformedURLError("a percent sign is not followed by two hex digits: write it as %25")
	}
	return normalized, nil
}

func encodePercentEscapes(text, unescapedCharacters string) string {
	var encoded strings.Builder
	for _, b := range []byte(text) {
		if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || strings.IndexByte(unescapedCharacters, b) >= 0 {
			encoded.WriteByte(b)
		} else {
			fmt.Fprintf(&encoded, "%%%02X", b)
		}
	}
	return encoded.String()
}

// removeDotSegments differs from path.Clean as WHATWG's parser does: %2e is a dot, and empty segments are preserved.
func removeDotSegments(path string) string {
	segments := strings.Split(strings.TrimPrefix(path, "/"), "/")
	var output []string
	for i, segment := range segments {
		decoded := strings.ReplaceAll(strings.ToLower(segment), "%2e", ".")
		if decoded == ".." && len(output) > 0 {
			output = output[:len(output)-1]
		}
		if decoded != "." && decoded != ".." {
			output = append(output, segment)
		} else if i == len(segments)-1 {
			output = append(output, "")
		}
	}
	return "/" + strings.Join(output, "/")
}
