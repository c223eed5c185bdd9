package domain

import "net/mail"

const maxEmailAddressLength = 254

// IsEmailAddress reports whether text is exactly one address, with no display name.
func IsEmailAddress(text string) bool {
	parsed, err := mail.ParseAddress(text)
	return err == nil && parsed.Address == text && len(text) <= maxEmailAddressLength
}
