package cli

import (
	"encoding/json/v2"
	"net/http"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/server"
)

// subscriptionOptions are the flags that select the events sent to a destination.
type subscriptionOptions struct {
	EventTypes []string `group:"Subscription" placeholder:"TYPE" help:"Event type names, or patterns such as order.*. Default: all."`
	Channels   []string `group:"Subscription" placeholder:"NAME" help:"Send only the events that have one of these channels."`
	Filter     *string  `group:"Subscription" xor:"filter" placeholder:"JSON" help:"A filter on the event data, such as {\"path\": \"total\", \"gte\": 100}."`
	FilterFile string   `group:"Subscription" xor:"filter" placeholder:"FILE" help:"File with the filter."`
	Baseline   *bool    `group:"Subscription" negatable:"" help:"Include baseline events."`
}

func (o subscriptionOptions) parseFilter(s *session) (filter *tidings.Filter, err error) {
	var text []byte
	switch {
	case o.Filter != nil:
		text = []byte(*o.Filter)
	case o.FilterFile == "":
		return nil, nil
	default:
		if text, err = s.readObject(s.ctx, o.FilterFile); err != nil {
			return nil, err
		}
	}
	filter = &tidings.Filter{}
	if err := json.Unmarshal(text, filter, json.RejectUnknownMembers(true)); err != nil {
		return nil, newExitError(exitInvalid, "parse the filter: %w", err)
	}
	return filter, nil
}

// destinationOptions are the flags shared by create and update. Credentials are read from files, because other users of a
// machine can read its command lines.
type destinationOptions struct {
	URL          *string           `xor:"url" placeholder:"URL" help:"The destination URL."`
	URLFile      string            `xor:"url" placeholder:"FILE" help:"File with the URL, required for kinds whose URL is a credential. Any FILE can be - for standard input."`
	Description  *string           `placeholder:"TEXT" help:"Free-text description."`
	Alias        *string           `placeholder:"NAME" help:"A second id, unique within the tenant: the uid in the Svix API."`
	Metadata     map[string]string `mapsep:"none" placeholder:"KEY=VALUE" help:"Set a metadata entry, or remove it with KEY=. Repeatable."`
	Profile      *string           `placeholder:"NAME" help:"The profile (wire format). Default: the tenant's profile."`
	State        *string           `enum:"active,paused,disabled" placeholder:"STATE" help:"One of ${enum}."`
	SecretFile   string            `placeholder:"FILE" help:"File with an existing signing secret. Default: a generated secret."`
	HeadersFile  string            `placeholder:"FILE" help:"File with all custom headers, one 'Name: value' per line. A value of ******** keeps the stored value."`
	TemplateFile string            `placeholder:"FILE" help:"File with a JSON template that replaces the body."`
	subscriptionOptions

	Ordered     *bool             `group:"Sending" negatable:"" help:"Deliver all events in order, one at a time."`
	RateLimit   *float64          `group:"Sending" placeholder:"N" help:"Maximum attempts per second."`
	MaxInFlight *int              `group:"Sending" placeholder:"N" help:"Maximum concurrent attempts. Default: 32."`
	Timeout     *tidings.Duration `group:"Sending" placeholder:"PERIOD" help:"Timeout of each attempt. Default: the profile's timeout."`
	Retry       retryDelays       `group:"Sending" placeholder:"PERIOD,..." help:"Delay before each retry, such as 1m,10m,1d; or none. Default: the profile's schedule."`
	authOptions
	configOptions
}

// retryDelays is nil if --retry is absent, and empty for --retry none.
type retryDelays []tidings.Duration

func (d *retryDelays) UnmarshalText(text []byte) error {
	*d = retryDelays{}
	if string(text) == "none" {
		return nil
	}
	for element := range strings.SplitSeq(string(text), ",") {
		var delay server.Duration
		if err := delay.UnmarshalText([]byte(strings.TrimSpace(element))); err != nil {
			return err
		}
		*d = append(*d, tidings.Duration(delay))
	}
	return nil
}

func (o destinationOptions) buildChange(s *session, current tidings.Destination) (change tidings.DestinationChange, err error) {
	if o.URL != nil {
		if err := checkURLFlagAllowed(current.Kind); err != nil {
			return change, err
		}
	}
	change = tidings.DestinationChange{URL: o.URL, Description: o.Description, Profile: o.Profile, State: (*tidings.DestinationState)(o.State),
		Baseline: o.Baseline, Ordered: o.Ordered, RateLimit: o.RateLimit, MaxInFlight: o.MaxInFlight, Timeout: o.Timeout,
		Alias: o.Alias, Metadata: mergeMetadata(current.Metadata, o.Metadata)}
	if len(o.EventTypes) > 0 {
		change.EventTypes = &o.EventTypes
	}
	if len(o.Channels) > 0 {
		change.Channels = &o.Channels
	}
	if o.Retry != nil {
		change.Retry = &tidings.Retry{Delays: o.Retry}
	}
	var url, secret, headers string
	if err := s.readOptionalFiles([]optionalFile{{o.URLFile, &url}, {o.SecretFile, &secret}, {o.HeadersFile, &headers}}); err != nil {
		return change, err
	}
	if url != "" {
		change.URL = &url
	}
	if secret != "" {
		change.SigningSecret = &secret
	}
	if change.Headers, err = parseHeaders(headers); err != nil {
		return change, newExitError(exitInvalid, "%s: %w", getInputName(o.HeadersFile), err)
	}
	if change.Template, err = s.readObjectFlag(o.TemplateFile); err != nil {
		return change, err
	}
	if change.Filter, err = o.parseFilter(s); err != nil {
		return change, err
	}
	if change.Config, err = o.buildConfig(s); err != nil {
		return change, err
	}
	change.Auth, err = o.mergeAuth(s, current.Auth)
	return change, err
}

// An optionalFile is the value of a file flag, and the variable that receives the file's text.
type optionalFile struct {
	path string
	text *string
}

// readOptionalFiles reads each file whose path is not empty, and stops at the first error.
func (s *session) readOptionalFiles(files []optionalFile) (err error) {
	for _, file := range files {
		if file.path == "" {
			continue
		}
		if *file.text, err = s.readText(s.ctx, file.path); err != nil {
			return err
		}
	}
	return nil
}

// parseHeaders returns the headers in text under their canonical names, or nil if text has none.
func parseHeaders(text string) (*map[string]string, error) {
	parsed, err := domain.ParseCustomHeaders(text)
	if err != nil || len(parsed) == 0 {
		return nil, err
	}
	headers := make(map[string]string, len(parsed))
	for name, value := range parsed {
		headers[http.CanonicalHeaderKey(name)] = value
	}
	return &headers, nil
}

func clearOptions(change *tidings.DestinationChange, options []string) error {
	clearers := map[string]func() bool{
		"description":   newFieldClearer(&change.Description),
		"event-types":   newFieldClearer(&change.EventTypes),
		"alias":         newFieldClearer(&change.Alias),
		"metadata":      newFieldClearer(&change.Metadata),
		"channels":      newFieldClearer(&change.Channels),
		"template":      newFieldClearer(&change.Template),
		"filter":        newFieldClearer(&change.Filter),
		"rate-limit":    newFieldClearer(&change.RateLimit),
		"max-in-flight": newFieldClearer(&change.MaxInFlight),
		"timeout":       newFieldClearer(&change.Timeout),
		"retry":         newFieldClearer(&change.Retry),
		"headers":       newFieldClearer(&change.Headers),
		"auth":          newFieldClearer(&change.Auth),
	}
	for _, option := range options {
		if !clearers[option]() {
			return newExitError(exitUsage, "%s is both set and cleared", option)
		}
	}
	return nil
}

// newFieldClearer returns a function that points field at its zero value, and reports whether field was nil before.
func newFieldClearer[T any](field **T) func() bool {
	wasUnset := *field == nil
	return func() bool {
		*field = new(T)
		return wasUnset
	}
}
