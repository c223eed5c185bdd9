package domain

import (
	"strings"
	"unicode/utf8"
)

// MaxTenantNameLength is the maximum length of an OpenID Connect subject.
const MaxTenantNameLength = 255

// IsStorableText reports whether both databases can store s in a text column.
func IsStorableText(s string) bool { return utf8.ValidString(s) && !strings.ContainsRune(s, 0) }
