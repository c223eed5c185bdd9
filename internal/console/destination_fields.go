package console

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

// noRetriesKeyword in the retry input disables retries. An empty input selects the profile's schedule.
const noRetriesKeyword = "none"

// newDestinationForm returns a form filled from d, such that submitting it unmodified changes nothing.
func newDestinationForm(d tidings.Destination, catalogTypes []tidings.EventType) *form {
	values := url.Values{"url": {d.URL}, "description": {d.Description}, "profile": {d.Profile}, "filter": {formatFilter(d.Filter)}}
	setValueIf := func(condition bool, name, value string) {
		if condition {
			values.Set(name, value)
		}
	}
	var patterns, headerLines []string
	for _, name := range d.EventTypes {
		if slices.ContainsFunc(catalogTypes, func(t tidings.EventType) bool { return t.Name == name }) {
			values.Add("catalogTypes", name)
		} else {
			patterns = append(patterns, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.Headers)) {
		headerLines = append(headerLines, name+": "+d.Headers[name])
	}
	values.Set("eventTypes", strings.Join(patterns, ", "))
	values.Set("template", indentJSON(d.Template))
	values.Set("channels", strings.Join(d.Channels, ", "))
	values.Set("metadata", formatMetadata(d.Metadata))
	values.Set("headers", strings.Join(headerLines, "\n"))
	setValueIf(d.Baseline, "baseline", "on")
	setValueIf(d.Ordered, "ordered", "on")
	setValueIf(d.RateLimit != 0, "rateLimit", strconv.FormatFloat(d.RateLimit, 'f', -1, 64))
	setValueIf(d.MaxInFlight != domain.DefaultMaxInFlight, "maxInFlight", strconv.Itoa(d.MaxInFlight))
	setValueIf(d.Timeout != 0, "timeout", d.Timeout.String())
	if d.Retry != nil {
		values.Set("retry", formatRetryDelays(d.Retry.Delays))
	}
	if d.Auth != nil {
		setValueIf(d.Auth.Type != tidings.AuthCertificate, "auth.type", string(d.Auth.Type))
		values.Set("auth.scopes", strings.Join(d.Auth.Scopes, " "))
		for _, field := range domain.AuthFields {
			values.Set("auth."+field.Name, *field.GetPointer(d.Auth))
		}
	}
	for name, value := range d.Config {
		values.Set(getConfigInputName(d.Kind, name), value)
	}
	return newEditForm(values)
}

func formatRetryDelays(delays []tidings.Duration) string {
	if len(delays) == 0 {
		return noRetriesKeyword
	}
	var items []string
	for _, delay := range delays {
		items = append(items, delay.String())
	}
	return strings.Join(items, ", ")
}

func formatFilter(filter *tidings.Filter) string {
	if filter == nil {
		return ""
	}
	encoded, _ := json.Marshal(filter, jsontext.WithIndent("  ")) // cannot fail: filter was decoded from JSON
	return string(encoded)
}

// parseDestinationChange parses the form for d, which has no ID if it is new. It records the first invalid input in f.problem.
func (f *form) parseDestinationChange(d tidings.Destination, isOperator bool) tidings.DestinationChange {
	change := tidings.DestinationChange{
		Description: new(f.GetValue("description")),
		EventTypes:  new(slices.Concat(f.splitList("eventTypes"), f.values["catalogTypes"])),
		Template:    new(jsontext.Value(f.GetValue("template"))),
		Channels:    new(f.splitList("channels")),
		Metadata:    f.parseMetadata(),
		Baseline:    new(f.isChecked("baseline")),
		Filter:      f.parseFilter(),
		Ordered:     new(f.isChecked("ordered")),
		RateLimit:   new(f.parseFloat("rateLimit")),
		MaxInFlight: new(f.parseInt("maxInFlight")),
		Headers:     new(f.parseHeaders()),
		Auth:        f.parseAuth(),
	}
	// If the URL is a credential, d.URL is empty, so an empty input keeps the stored URL.
	if submittedURL := f.GetValue("url"); submittedURL != d.URL {
		change.URL = &submittedURL
	}
	if secret := f.GetValue("signingSecret"); secret != "" {
		change.SigningSecret = &secret
		if d.ID != "" && !f.isChecked("replaceSecret") && !f.isChecked("dryRun") {
			f.addFieldError("replaceSecret", "select this to confirm, or clear the signing secret")
		}
	}
	if isOperator {
		change.Timeout, change.Retry = new(f.parseDuration("timeout")), f.parseRetry()
		if profileName := f.GetValue("profile"); profileName != "" {
			change.Profile = &profileName
		}
	}
	return change
}

func (f *form) parseFilter() *tidings.Filter {
	var filter tidings.Filter
	if text := f.GetValue("filter"); text != "" {
		err := json.Unmarshal([]byte(text), &filter, json.RejectUnknownMembers(true))
		if semanticErr, ok := errors.AsType[*json.SemanticError](err); ok {
			f.addFieldError("filter", "has an unknown field or an invalid value at %q", "/"+strings.TrimPrefix(string(semanticErr.JSONPointer), "/"))
		} else if err != nil {
			f.addFieldError("filter", `must be valid JSON, such as {"path": "total", "gte": 100}`)
		}
	}
	return &filter
}

func (f *form) parseHeaders() map[string]string {
	headers, err := domain.ParseCustomHeaders(f.GetValue("headers"))
	if err != nil {
		f.addFieldError("headers", "%s", err)
	}
	return headers
}

// parseAuth ignores the inputs of auth types other than the selected one, which the page hides but still submits.
func (f *form) parseAuth() *tidings.Auth {
	auth := &tidings.Auth{Type: tidings.AuthType(f.GetValue("auth.type"))}
	for _, field := range domain.AuthFields {
		if field.IsUsedBy(auth.Type) {
			*field.GetPointer(auth) = f.GetValue("auth." + field.Name)
		}
	}
	if scopes := strings.Fields(f.GetValue("auth.scopes")); auth.Type == tidings.AuthOAuth2 && len(scopes) > 0 {
		auth.Scopes = scopes
	}
	if auth.Type == "" && auth.Certificate != "" {
		auth.Type = tidings.AuthCertificate
	}
	return auth
}

func (f *form) parseRetry() *tidings.Retry {
	if strings.EqualFold(f.GetValue("retry"), noRetriesKeyword) {
		return &tidings.Retry{Delays: []tidings.Duration{}}
	}
	var retry tidings.Retry
	for _, item := range f.splitList("retry") {
		delay, err := time.ParseDuration(item)
		if err != nil {
			f.addFieldError("retry", "must be delays such as 30s, 5m, 2h, or the word %s", noRetriesKeyword)
		}
		retry.Delays = append(retry.Delays, tidings.Duration(delay))
	}
	return &retry
}
