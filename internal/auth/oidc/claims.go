package oidc

import (
	"encoding/json"
	"strings"
)

// A claimSet holds the claims of an ID token or of a UserInfo response, whose names and types depend on the provider.
type claimSet map[string]json.RawMessage

// findClaim tries the whole path as a name first, because the name of a custom claim is often a URL with dots.
func (c claimSet) findClaim(path string) json.RawMessage {
	if value, ok := c[path]; ok {
		return value
	}
	name, rest, isNested := strings.Cut(path, ".")
	var nested claimSet
	if !isNested || json.Unmarshal(c[name], &nested) != nil {
		return nil
	}
	return nested.findClaim(rest)
}

// getString returns "" if the claim is missing or is not a string.
func (c claimSet) getString(path string) (value string) {
	_ = json.Unmarshal(c.findClaim(path), &value)
	return value
}

// getStrings accepts an array, or the single string that some providers send instead of an array of one.
func (c claimSet) getStrings(path string) (values []string) {
	if json.Unmarshal(c.findClaim(path), &values) != nil {
		return []string{c.getString(path)}
	}
	return values
}

// getUserName skips an email address that the provider marks as unverified, because the user could have entered anybody's.
func (c claimSet) getUserName() string {
	if email := c.getString("email"); email != "" && strings.Trim(string(c["email_verified"]), `"`) != "false" {
		return email
	}
	if _, hasEmail := c["email"]; hasEmail {
		return ""
	}
	return c.getString("preferred_username")
}
