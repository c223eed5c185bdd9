package svix

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidings/tidings"
)

// The types in this file decode the responses of a Svix server, for `tidings import svix`. They embed the bodies of the create
// operations, so an imported resource has the same fields as one that /api/v1 creates. A field that shadows one of the
// embedded body is rejected by /api/v1, and has no equivalent.

// An Application is an item of Svix's application list.
type Application struct {
	applicationIn
	ID string `json:"id"`
}

// ToChange returns a change that replaces every field that an application has.
func (a Application) ToChange() (tidings.TenantChange, error) {
	change, err := a.toReplacement("body")
	return change, prefixFieldName(err)
}

// An Endpoint is an item of Svix's endpoint list.
type Endpoint struct {
	endpointIn
	ID            string    `json:"id"`
	Version       int       `json:"version"`
	ChannelsQuery string    `json:"channelsQuery"`
	Expiry        time.Time `json:"expiry"`
}

// ToChange returns a change that replaces every field that an endpoint has, for the destination current, which is zero if it does not exist.
func (e Endpoint) ToChange(current tidings.Destination) (tidings.DestinationChange, error) {
	e.clearAbsentFields()
	change, err := e.toPatch(current)
	return change, prefixFieldName(err)
}

// An EventType is an item of Svix's event type list.
type EventType struct {
	eventTypeIn
	Name                    string            `json:"name"`
	FeatureFlagsQuery       string            `json:"featureFlagsQuery"`
	DescriptionTranslations map[string]string `json:"descriptionTranslations"`
}

// ToChange returns a change that replaces every field that an event type has.
func (t EventType) ToChange() (tidings.EventTypeChange, error) {
	change, err := t.toReplacement()
	return change, prefixFieldName(err)
}

// prefixFieldName adds the name of the invalid field to err, whose message omits it.
func prefixFieldName(err error) error {
	if fieldErr, ok := errors.AsType[*apiError](err); ok {
		return fmt.Errorf("%s: %w", strings.TrimPrefix(strings.Join(fieldErr.location, "."), "body."), err)
	}
	return err
}
