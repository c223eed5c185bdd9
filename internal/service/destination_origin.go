package service

import (
	"maps"
	"net/url"
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/sink"
)

// requireRestatedCredentials rejects a change that would send a stored header value, config secret or auth secret to another origin,
// where the caller could read what responses mask. previous and current are the credentials before and after change.
func requireRestatedCredentials(descriptor sink.Descriptor, previous, current domain.Credentials, change tidings.DestinationChange, mayKeepHeaders bool) error {
	hasNewOrigin := getOrigin(current.URL) != getOrigin(previous.URL)
	if hasNewOrigin && !mayKeepHeaders && keepsStoredHeader(current.Headers, change.Headers) {
		return domain.NewValidationError("headers", "must be entered again or removed, because the URL has a new scheme, host or port")
	}
	if field := findKeptConfigSecret(descriptor, current.Config, change.Config); field != "" && hasNewOrigin {
		return domain.NewValidationError(field, "must be entered again or removed, because the URL has a new scheme, host or port")
	}
	hasNewTokenOrigin := current.Auth != nil && previous.Auth != nil && current.Auth.TokenURL != "" &&
		getOrigin(current.Auth.TokenURL) != getOrigin(previous.Auth.TokenURL)
	switch field := findKeptAuthSecret(current.Auth, change.Auth); {
	case field != "" && hasNewOrigin:
		return domain.NewValidationError(field, "must be entered again or removed, because the URL has a new scheme, host or port")
	case field != "" && hasNewTokenOrigin:
		return domain.NewValidationError(field, "must be entered again or removed, because the token URL has a new scheme, host or port")
	}
	return nil
}

// requireRestatedSecrets checks a change to a profile that reveals credentials. It rejects one that would reveal
// a stored header value or signing secret, which the previous profile showed only once.
func requireRestatedSecrets(previous, current domain.Credentials, change tidings.DestinationChange) error {
	const message = "must be entered again or replaced, because the new profile makes it readable"
	isSecretSubmitted := change.SigningSecret != nil && *change.SigningSecret != tidings.Masked
	switch {
	case current.Secret == previous.Secret && !isSecretSubmitted:
		return domain.NewValidationError("signingSecret", message)
	case keepsStoredHeader(current.Headers, change.Headers):
		return domain.NewValidationError("headers", message)
	}
	return nil
}

// getOrigin returns the scheme, host and port of rawURL, or rawURL if it is malformed.
func getOrigin(rawURL string) string {
	parsed, err := url.Parse(rawURL)
	if err != nil {
		return rawURL
	}
	return parsed.Scheme + "://" + parsed.Host
}

// keepsStoredHeader reports whether current has a value that submitted, which can be nil, omits or masks.
func keepsStoredHeader(current map[string]string, submitted *map[string]string) bool {
	if submitted == nil {
		return len(current) > 0
	}
	return slices.Contains(slices.Collect(maps.Values(*submitted)), tidings.Masked)
}

// findKeptAuthSecret returns the request field that omits or masks a secret of current, or "". Both arguments can be nil.
func findKeptAuthSecret(current, submitted *tidings.Auth) string {
	for _, field := range domain.AuthFields {
		switch {
		case current == nil || !field.IsSecret || *field.GetPointer(current) == "":
		case submitted == nil:
			return "auth"
		case *field.GetPointer(submitted) == tidings.Masked:
			return "auth." + field.Name
		}
	}
	return ""
}
