package egress

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const (
	maxHeaderNameBytes  = 128
	maxHeaderValueBytes = 8 << 10
)

// reservedHeaders describe the connection or the body, so only the HTTP client may set them.
var reservedHeaders = []string{
	"accept-encoding", "connection", "content-encoding", "content-length", "content-type", "expect",
	"host", "http2-settings", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade",
}

// CheckHeader validates a custom header. Its errors never contain value.
func CheckHeader(name, value string) error {
	switch lower := strings.ToLower(name); {
	case len(name) > maxHeaderNameBytes || !httpguts.ValidHeaderFieldName(name):
		// name is omitted too, because it may be a complete header line that includes a credential.
		return fmt.Errorf("this is not a header name: use 1 to %d letters, digits and hyphens, with no colon or space", maxHeaderNameBytes)
	case slices.Contains(reservedHeaders, lower) || strings.HasPrefix(lower, "proxy-"):
		return fmt.Errorf("the header %s is reserved by HTTP and cannot be set: remove it", name)
	case len(value) > maxHeaderValueBytes:
		return fmt.Errorf("the value of %s is too long: the limit is %d bytes", name, maxHeaderValueBytes)
	case !httpguts.ValidHeaderFieldValue(value):
		return fmt.Errorf("the value of %s contains a line break or another control character: remove it", name)
	case value != strings.Trim(value, " \t"):
		return fmt.Errorf("the value of %s starts or ends with a space, which HTTP does not preserve: remove it", name)
	default:
		return nil
	}
}
