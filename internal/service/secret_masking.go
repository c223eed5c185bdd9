package service

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// Stored credentials are masked for every role. This file masks what else can hold one, for a role without auth.ReadSecrets.

// minEchoLength keeps a value such as the 1 of ?v=1 from being masked throughout a response.
const minEchoLength = 6

// authorizationPattern matches an echoed Authorization header, whose value can be an OAuth2 token that is not stored.
var authorizationPattern = regexp.MustCompile(`(?i)\b(Bearer|Basic) [\w.~+/\\-]{8,}=*`)

// maskURLQuery masks the query of rawURL, where receivers often expect a token.
func maskURLQuery(rawURL string) string {
	if base, _, hasQuery := strings.Cut(rawURL, "?"); hasQuery {
		return base + "?" + tidings.Masked
	}
	return rawURL
}

// toVisibleDestination is toAPIDestination for any caller that may read deliveries.
func (s *Service) toVisibleDestination(caller auth.Caller, stored store.DestinationWithHealth) tidings.Destination {
	destination := s.toAPIDestination(stored)
	if !caller.HasPermission(auth.ReadSecrets) {
		destination.URL = maskURLQuery(destination.URL)
		if destination.Template != nil {
			destination.Template = []byte(`"` + tidings.Masked + `"`)
		}
		if destination.Auth != nil { // a copy
			destination.Auth.TokenURL = maskURLQuery(destination.Auth.TokenURL)
		}
	}
	return destination
}

// A responseMasker masks the credentials that a receiver has echoed. It is for one request.
type responseMasker struct {
	service *Service
	reader  store.Reader
	// replacers is nil if the caller may read secrets. It has a nil value for a destination whose credentials are unknown.
	replacers map[domain.DestinationKey]*strings.Replacer
}

func (s *Service) newResponseMasker(reader store.Reader, caller auth.Caller) responseMasker {
	if caller.HasPermission(auth.ReadSecrets) {
		return responseMasker{}
	}
	return responseMasker{s, reader, map[domain.DestinationKey]*strings.Replacer{}}
}

// maskAttempt masks the whole response if the destination is deleted or cannot be read.
func (m responseMasker) maskAttempt(key domain.DestinationKey, attempt tidings.Attempt) tidings.Attempt {
	if m.replacers == nil {
		return attempt
	}
	replacer, isLoaded := m.replacers[key]
	if !isLoaded {
		if stored, err := m.reader.GetDestinationByKey(key); err == nil && !stored.Destination.IsCorrupt {
			replacer = newMaskReplacer(m.service.listCredentialValues(stored.Destination))
		}
		m.replacers[key] = replacer
	}
	maskText := func(text string) string {
		switch {
		case text == "":
			return ""
		case replacer == nil:
			return tidings.Masked
		default: // stored values first, because the pattern can match only a prefix of one, and leave the rest
			return authorizationPattern.ReplaceAllString(replacer.Replace(text), "$1 "+tidings.Masked)
		}
	}
	attempt.Response, attempt.Location = maskText(attempt.Response), maskText(maskURLQuery(attempt.Location))
	for name, value := range attempt.ResponseHeaders {
		if name == "Location" {
			value = maskURLQuery(value)
		}
		attempt.ResponseHeaders[name] = maskText(value)
	}
	return attempt
}

// listCredentialValues returns every text in a request to destination that a viewer cannot read from its settings.
func (s *Service) listCredentialValues(destination *domain.Destination) []string {
	credentials := destination.Credentials
	values := []string{credentials.Secret}
	for _, previous := range credentials.PreviousSecrets {
		values = append(values, previous.Secret)
	}
	for _, value := range credentials.Headers {
		_, valueWithoutScheme, _ := strings.Cut(value, " ") // as in "Bearer TOKEN"
		values = append(values, value, valueWithoutScheme)
	}
	for _, field := range domain.AuthFields {
		if credentials.Auth != nil && field.IsSecret {
			values = append(values, *field.GetPointer(credentials.Auth))
		}
	}
	if _, template, _ := parseTemplate(credentials.Template); template != nil { // validated at save
		values = append(values, template.ListLiterals()...)
	}
	if parsed, err := url.Parse(credentials.URL); err == nil {
		values = append(values, parsed.RawQuery)
		for _, queryValues := range parsed.Query() {
			values = append(values, queryValues...)
		}
		if s.sinks.GetDescriptor(destination.Kind).IsURLSecret {
			values = append(values, strings.Split(parsed.Path, "/")...)
		}
	}
	return values
}

func newMaskReplacer(values []string) *strings.Replacer {
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) }) // one value can start with another
	var pairs []string
	for _, value := range values {
		if len(value) >= minEchoLength {
			pairs = append(pairs, value, tidings.Masked, url.QueryEscape(value), tidings.Masked, strings.ReplaceAll(value, "/", `\/`), tidings.Masked)
		}
	}
	return strings.NewReplacer(pairs...)
}
