package sviximport

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/svix"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain/svixid"
)

func formatEndpointName(applicationID, endpointID string) string {
	return applicationID + "/" + endpointID
}

func (r *importRun) loadDestinations(ctx context.Context, tenant string) (map[string]tidings.Destination, error) {
	destinations := map[string]tidings.Destination{}
	for destination, err := range r.Target.For(tenant).Destinations(ctx, tidings.Paging{Limit: maxNativePageSize}) {
		if err != nil {
			return nil, fmt.Errorf("list its destinations in Tidings: %w", err)
		}
		destinations[destination.ID] = destination
	}
	return destinations, nil
}

func (r *importRun) importEndpoints(ctx context.Context, applicationID string, endpoints []svix.Endpoint, destinations map[string]tidings.Destination) error {
	for _, endpoint := range endpoints {
		if err := r.importEndpoint(ctx, applicationID, endpoint, destinations[endpoint.ID]); err != nil {
			return err
		}
		delete(destinations, endpoint.ID)
	}
	for id := range destinations {
		if svixid.IsEndpointID(id) {
			r.addFinding(formatEndpointName(applicationID, id), Note, onlyInTargetDetail)
		}
	}
	return nil
}

// An endpointImport is an endpoint of the source with its destination, which is the zero value if it does not exist.
type endpointImport struct {
	endpoint            svix.Endpoint
	destination         tidings.Destination
	source, current     credentials
	unsupportedSettings []unsupportedSetting
	change              tidings.DestinationChange
}

func (r *importRun) importEndpoint(ctx context.Context, applicationID string, endpoint svix.Endpoint, destination tidings.Destination) (err error) {
	res := resource{name: formatEndpointName(applicationID, endpoint.ID), counts: &r.report.Endpoints, exists: destination.ID != "",
		isModified: destination.UpdatedAt.After(destination.CreatedAt)}
	e := &endpointImport{endpoint: endpoint, destination: destination}
	if e.change, err = endpoint.ToChange(destination); err != nil {
		r.skipResource(res, err.Error())
		return nil
	}
	if err := r.fetchEndpointDetails(ctx, applicationID, e); err != nil {
		return r.skipIfUnreadable(res, err)
	}
	r.applyCredentials(e)
	e.pauseIfRequired(res.isModified)
	res.compareFields, res.omitField = e.compareFields, e.omitField
	res.saveChange = func() error { return e.saveChange(ctx, r.Target.For(applicationID)) }
	isReconciled, err := r.reconcileResource(res)
	if err != nil || !isReconciled && !res.exists {
		return err
	}
	state := e.destination.State
	if isReconciled && e.change.State != nil {
		state = *e.change.State
	}
	for _, setting := range e.unsupportedSettings {
		if setting.requiresPause && state == tidings.Paused {
			setting.detail += "; it is paused until you set its state to active"
		}
		r.addFinding(res.name, Incomplete, "%s", setting.detail)
	}
	if res.exists && e.hasURLCredentials() {
		r.addFinding(res.name, Note, "the password in its URL was not compared: if it changed in Svix, set the URL again through /api/v1")
	}
	if endpoint.Version > 1 {
		r.addFinding(res.name, Note, "its deprecated version %d becomes 1", endpoint.Version)
	}
	return nil
}

func (r *importRun) fetchEndpointDetails(ctx context.Context, applicationID string, e *endpointImport) (err error) {
	path := formatEndpointListPath(applicationID) + "/" + url.PathEscape(e.endpoint.ID)
	if e.source, err = fetchCredentials(ctx, r.Source, path); err != nil {
		return err
	}
	if e.unsupportedSettings, err = r.listUnsupportedSettings(ctx, path, e.endpoint, e.source, e.destination); err != nil || e.destination.ID == "" {
		return err
	}
	e.current, err = fetchCredentials(ctx, r.TargetReader, path)
	if hasStatus(err, http.StatusForbidden) {
		return nil // its profile does not reveal the secret, which therefore counts as different
	}
	return err
}

func (r *importRun) applyCredentials(e *endpointImport) {
	e.change.Headers = new(mergeHeaders(e.source, e.current))
	if e.hasURLCredentials() && containsHeader(e.source.SensitiveNames, "Authorization") {
		e.change.Auth = nil // Svix sends the header instead
	}
	if !e.source.isPublicKeyOnly() {
		e.change.SigningSecret = &e.source.Key
	}
	switch hasKeyPair := e.destination.PublicKey != ""; {
	case e.source.usesKeyPair() && !hasKeyPair:
		e.change.Profile = &r.Ed25519Profile
	case !e.source.usesKeyPair() && hasKeyPair:
		e.change.Profile = &r.Profile
	}
}

func (e *endpointImport) hasURLCredentials() bool {
	return e.change.Auth != nil && e.change.Auth.Type == tidings.AuthBasic
}

// pauseIfRequired pauses instead of activating. It leaves a modified, active destination, which the operator may have resumed.
func (e *endpointImport) pauseIfRequired(isModified bool) {
	isDisabled := e.change.State != nil && *e.change.State == tidings.Disabled
	isResumed := isModified && e.destination.State == tidings.Active && e.change.Profile == nil
	if !isDisabled && !isResumed && slices.ContainsFunc(e.unsupportedSettings, func(s unsupportedSetting) bool { return s.requiresPause }) {
		e.change.State = new(tidings.Paused)
	}
}

func (e *endpointImport) compareFields() map[string]bool {
	change, destination := e.change, e.destination
	return map[string]bool{"url": isEqualValue(change.URL, destination.URL), "uid": isEqualValue(change.Alias, destination.Alias),
		"description": isEqualValue(change.Description, destination.Description), "metadata": isEqualMap(change.Metadata, destination.Metadata),
		"eventTypes": isEqualSet(change.EventTypes, destination.EventTypes), "channels": isEqualSet(change.Channels, destination.Channels),
		"throttleRate": isEqualValue(change.RateLimit, destination.RateLimit), "state": isEqualValue(change.State, destination.State),
		"profile": isEqualValue(change.Profile, destination.Profile), "headers": e.current.hasHeaders(*change.Headers),
		"username": !e.hasURLCredentials() || destination.Auth != nil && destination.Auth.Username == change.Auth.Username,
		"secret":   change.SigningSecret == nil || getVerifyingKey(*change.SigningSecret) == e.current.Key}
}

// getVerifyingKey returns what /api/v1 shows for secret: the public key of a private key, and otherwise the secret itself.
func getVerifyingKey(secret string) string {
	keyPairProfile, _ := profile.GetBuiltin("standard-ed25519")
	key, _ := keyPairProfile.ParseSecret(secret) // the zero Key has no public key
	return cmp.Or(key.GetPublicKey(), secret)
}

func (e *endpointImport) omitField(field string) bool {
	if name, isHeader := strings.CutPrefix(field, "headers."); isHeader {
		_, isPresent := (*e.change.Headers)[name]
		delete(*e.change.Headers, name)
		return isPresent
	}
	return field == "description" && clearField(&e.change.Description) || getRootField(field) == "metadata" && clearField(&e.change.Metadata)
}

// saveChange fails if an existing destination has changed since it was read.
func (e *endpointImport) saveChange(ctx context.Context, client *tidings.Client) (err error) {
	if e.destination.ID == "" {
		_, err = client.CreateDestination(ctx, tidings.NewDestination{ID: e.endpoint.ID, DestinationChange: e.change})
	} else {
		_, err = client.ChangeDestination(tidings.WithIfMatch(ctx, e.destination.ETag), e.destination.ID, e.change)
	}
	if problem, isRejected := getRejection(err); isRejected && problem.Field == "profile" && e.source.usesKeyPair() {
		problem.Detail = fmt.Sprintf("it signs with Ed25519, and the catalog has no profile %s: add it as docs/svix.md shows", *e.change.Profile)
	}
	return err
}
