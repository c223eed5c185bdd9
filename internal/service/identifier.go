package service

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidings/tidings/internal/domain"
)

// An identifierRule restricts a name to printable ASCII, so that it can be a header value and a URL path segment.
type identifierRule struct {
	maxLength          int
	allowedPunctuation string
}

var (
	// A tenant name is usually an id from another system. It has no % or ?, so that a URL encoding mistake creates no tenant.
	tenantNameRule    = identifierRule{domain.MaxTenantNameLength, `_-.:@|+=/\#~!$&',(){}`}
	destinationIDRule = identifierRule{128, "_-.:@"}
	aliasRule         = identifierRule{256, "_-.:@+"}
	channelRule       = identifierRule{128, "_-.:@+=/#"}
	eventIDRule       = identifierRule{200, domain.EventIDPunctuation}
)

func (r identifierRule) validateRequired(field, value string) error {
	if value == "" {
		return domain.NewValidationError(field, "is required")
	}
	for _, c := range value {
		isAlphanumeric := c < utf8.RuneSelf && (unicode.IsLetter(c) || unicode.IsDigit(c))
		if !isAlphanumeric && !strings.ContainsRune(r.allowedPunctuation, c) {
			return domain.NewValidationError(field, "must not contain %s: use ASCII letters, digits and characters from %s", describeCharacter(c), r.allowedPunctuation)
		}
	}
	switch {
	case len(value) > r.maxLength:
		return domain.NewValidationError(field, "must be at most %d characters", r.maxLength)
	case value[0] == '.':
		return domain.NewValidationError(field, "must not start with a dot")
	case value == "/": // http.ServeMux treats the segment %2F as a trailing slash
		return domain.NewValidationError(field, "must not be only a slash")
	}
	return nil
}

func (r identifierRule) validateOptional(field, value string) error {
	if value == "" {
		return nil
	}
	return r.validateRequired(field, value)
}

func describeCharacter(c rune) string {
	switch c {
	case '.':
		return "a dot"
	case ' ':
		return "a space"
	default:
		return fmt.Sprintf("%#U", c)
	}
}
