package svix

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/service"
)

const (
	maxEndpointEventTypes = 200
	// endpointVersion is the only value of a deprecated field that has no effect in Svix.
	endpointVersion = 1
)

// endpointIn is the body of a PUT and a PATCH.
type endpointIn struct {
	URL           patchField[string]            `json:"url"`
	UID           patchField[string]            `json:"uid"`
	Description   patchField[string]            `json:"description"`
	Disabled      patchField[bool]              `json:"disabled"`
	EventTypes    patchField[[]string]          `json:"eventTypes"`
	FilterTypes   patchField[[]string]          `json:"filterTypes"` // the deprecated name of eventTypes
	Channels      patchField[[]string]          `json:"channels"`
	ChannelsQuery unsupportedField              `json:"channelsQuery"`
	Metadata      patchField[map[string]string] `json:"metadata"`
	Version       *int                          `json:"version"`
	Secret        *string                       `json:"secret"`
	rateFields
}

type endpointCreateIn struct {
	endpointIn
	Headers *map[string]string `json:"headers"`
}

// clearAbsentFields makes the body of a create or a PUT a patch of every field.
func (in *endpointIn) clearAbsentFields() {
	in.URL.clearIfAbsent()
	in.UID.clearIfAbsent()
	in.Description.clearIfAbsent()
	in.Disabled.clearIfAbsent()
	in.EventTypes.clearIfAbsent()
	in.Channels.clearIfAbsent()
	in.Metadata.clearIfAbsent()
	in.ThrottleRate.clearIfAbsent()
}

func (in endpointIn) validateFields() error {
	switch {
	case in.URL.isPresent && in.URL.getValue() == "":
		return newFieldError("body.url", "is required")
	case in.Version != nil && *in.Version != endpointVersion:
		return newFieldError("body.version", "is deprecated, and must be %d: keep your own version in metadata", endpointVersion)
	case in.EventTypes.value != nil && in.FilterTypes.value != nil && !slices.Equal(*in.EventTypes.value, *in.FilterTypes.value):
		return newFieldError("body.filterTypes", "is the deprecated name of eventTypes: send only one of them")
	}
	if err := validateUID("body.uid", in.UID.value, endpointPrefix); err != nil {
		return err
	}
	if err := validateNameList("body.channels", in.Channels.getValue(), maxChannelCount, channelRule); err != nil {
		return err
	}
	return validateNameList("body.eventTypes", selectField(in.EventTypes, in.FilterTypes).getValue(), maxEndpointEventTypes, identifierRule)
}

// toPatch converts the fields that are present, for the destination current, which is zero if it does not exist.
func (in endpointIn) toPatch(current tidings.Destination) (change tidings.DestinationChange, err error) {
	eventTypes := selectField(in.EventTypes, in.FilterTypes)
	change = tidings.DestinationChange{URL: in.URL.toChange(), Alias: in.UID.toChange(), Description: in.Description.toChange(),
		EventTypes: eventTypes.toChange(), Channels: in.Channels.toChange(), Metadata: in.Metadata.toChange(), SigningSecret: in.Secret}
	if change.RateLimit, err = in.toRateChange("body"); err != nil {
		return change, err
	}
	applyURLCredentials(&change, current)
	// A paused destination is not disabled, so it stays paused.
	if in.Disabled.getValue() {
		change.State = new(tidings.Disabled)
	} else if in.Disabled.isPresent && current.State == tidings.Disabled {
		change.State = new(tidings.Active)
	}
	return change, nil
}

// buildDestinationChange is toPatch with Svix's validation.
func (a *adapter) buildDestinationChange(r *request, in endpointIn, current tidings.Destination) (change tidings.DestinationChange, err error) {
	if err := in.validateFields(); err != nil {
		return change, err
	}
	if change, err = in.toPatch(current); err != nil {
		return change, err
	}
	return change, a.Service.RequireEventTypes(r.Context(), r.Caller, selectField(in.EventTypes, in.FilterTypes).getValue())
}

// endpointFields are common to an endpoint and to an endpoint of a message.
type endpointFields struct {
	ID          string    `json:"id"`
	UID         *string   `json:"uid"`
	URL         string    `json:"url"`
	Description string    `json:"description"`
	Disabled    bool      `json:"disabled"`
	EventTypes  *[]string `json:"eventTypes"`
	FilterTypes *[]string `json:"filterTypes"`
	Channels    *[]string `json:"channels"`
	Version     int       `json:"version"`
	rateOut
	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
}

func (out endpointFields) getIterator() string { return out.ID }

type endpointOut struct {
	endpointFields
	Metadata map[string]string `json:"metadata"`
}

func toEndpointOut(d tidings.Destination) endpointOut {
	eventTypes := nullIfNoItems(d.EventTypes)
	return endpointOut{ID: d.ID, UID: nullIfEmpty(d.Alias), URL: getVisibleURL(d), Description: d.Description, Disabled: d.State == tidings.Disabled,
		EventTypes: eventTypes, FilterTypes: eventTypes, Channels: nullIfNoItems(d.Channels), Version: endpointVersion, rateOut: toRateOut(d.RateLimit),
		CreatedAt: d.CreatedAt, UpdatedAt: d.UpdatedAt, Metadata: d.Metadata}
}

// getVisibleURL substitutes a valid URI if the destination was deleted, or its URL is a credential.
func getVisibleURL(d tidings.Destination) string { return cmp.Or(d.URL, "about:blank") }

// resolveEndpointID returns the id of the endpoint in the path.
func (a *adapter) resolveEndpointID(r *request) (string, error) {
	return a.Service.ResolveDestinationID(r.Context(), r.Caller, r.PathValue("endpoint"))
}

func (a *adapter) findEndpoint(r *request) (tidings.Destination, error) {
	id, err := a.resolveEndpointID(r)
	if err != nil {
		return tidings.Destination{}, err
	}
	return a.Service.GetDestination(r.Context(), r.Caller, id)
}

func (a *adapter) listEndpoints(r *request, query orderedPageQuery) (listResponse[endpointOut], error) {
	return listByName(query, descendingOrder, func(nameRange service.NameRange) (service.RangePage[tidings.Destination], error) {
		return a.Service.ListDestinationsInRange(r.Context(), r.Caller, nameRange)
	}, toEndpointOut)
}

func (a *adapter) createEndpoint(r *request, in endpointCreateIn) (endpointOut, error) {
	in.clearAbsentFields()
	change, err := a.buildDestinationChange(r, in.endpointIn, tidings.Destination{})
	if err != nil {
		return endpointOut{}, err
	}
	change.Headers = in.Headers
	destination, err := a.Service.CreateDestination(r.Context(), r.Caller,
		tidings.NewDestination{ID: generateID(endpointPrefix, a.Service.GetTime()), DestinationChange: change})
	return toEndpointOut(destination), err
}

func (a *adapter) getEndpoint(r *request, _ noInput) (endpointOut, error) {
	destination, err := a.findEndpoint(r)
	return toEndpointOut(destination), err
}

func (a *adapter) upsertEndpoint(r *request, in endpointIn) (endpointOut, error) {
	in.clearAbsentFields()
	endpoint, err := a.patchEndpoint(r, in)
	if !service.IsNotFound(err) {
		return endpoint, err
	}
	r.SuccessStatus = http.StatusCreated
	return a.createEndpoint(r, endpointCreateIn{endpointIn: in})
}

func (a *adapter) patchEndpoint(r *request, in endpointIn) (endpointOut, error) {
	current, err := a.findEndpoint(r)
	if err != nil {
		return endpointOut{}, err
	}
	change, err := a.buildDestinationChange(r, in, current)
	if err != nil {
		return endpointOut{}, err
	}
	destination, err := a.Service.UpdateDestination(r.Context(), r.Caller, current.ID, change)
	return toEndpointOut(destination), err
}

func (a *adapter) deleteEndpoint(r *request, _ noInput) error {
	id, err := a.resolveEndpointID(r)
	if err != nil {
		return err
	}
	return a.Service.DeleteDestination(r.Context(), r.Caller, id)
}
