package sviximport

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/svix"
)

// An unsupportedSetting is a setting of an endpoint that the import cannot copy.
type unsupportedSetting struct {
	detail string
	// requiresPause is true if the receiver would get data that it does not get from Svix, or a signature that it cannot verify.
	requiresPause bool
}

// A hostedFeature is a setting that only Svix's hosted and enterprise servers have, at a path below the endpoint's.
type hostedFeature struct {
	unsupportedSetting
	path string
	// hasEquivalent reports whether the operator has already configured the same in Tidings.
	hasEquivalent func(tidings.Destination) bool
}

var hostedFeatures = []hostedFeature{
	{unsupportedSetting{"its transformation is unsupported", true}, "/transformation", func(tidings.Destination) bool { return false }},
	{unsupportedSetting{"Svix does not return its OAuth credentials: set them with --auth oauth2", false}, "/oauth",
		func(d tidings.Destination) bool { return d.Auth != nil && d.Auth.Type == tidings.AuthOAuth2 }},
	{unsupportedSetting{"Svix does not return its mTLS identity: set it with --certificate-file and --private-key-file", false}, "/mtls",
		func(d tidings.Destination) bool { return d.Auth != nil && d.Auth.Certificate != "" }},
}

// isFeatureAbsent reports whether err means that the server or the plan lacks an operation, or that its setting does not exist.
func isFeatureAbsent(err error) bool {
	return hasStatus(err, http.StatusNotImplemented, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusPaymentRequired, http.StatusForbidden)
}

// listUnsupportedSettings returns what endpoint has in Svix, the import cannot copy, and destination does not already have.
func (r *importRun) listUnsupportedSettings(
	ctx context.Context, path string, endpoint svix.Endpoint, source credentials, destination tidings.Destination,
) (settings []unsupportedSetting, _ error) {
	if source.isPublicKeyOnly() && source.Key != destination.PublicKey {
		settings = append(settings, unsupportedSetting{"Svix returns only the public key of its Ed25519 key pair: " +
			"set the whsk_ key with --secret-file, or give the receiver the new public key", true})
	}
	for _, name := range listMissingHeaders(source, destination) {
		settings = append(settings, unsupportedSetting{fmt.Sprintf("Svix does not return the value of its header %s: set it again", name), false})
	}
	if endpoint.ChannelsQuery != "" {
		settings = append(settings, unsupportedSetting{"its channelsQuery is unsupported: set channels", true})
	}
	if !endpoint.Expiry.IsZero() {
		settings = append(settings, unsupportedSetting{fmt.Sprintf("its expiry is unsupported: delete it at %s", endpoint.Expiry.Format(time.RFC3339)),
			endpoint.Expiry.Before(time.Now())})
	}
	for _, feature := range hostedFeatures {
		if _, isUnsupported := r.unsupportedPaths.Load(feature.path); isUnsupported || feature.hasEquivalent(destination) {
			continue
		}
		var response struct {
			Enabled bool `json:"enabled"`
		}
		switch err := r.Source.fetchJSON(ctx, path+feature.path, &response); {
		case hasStatus(err, http.StatusNotImplemented):
			r.unsupportedPaths.Store(feature.path, true)
		case err != nil && !isFeatureAbsent(err):
			return nil, err
		case response.Enabled:
			settings = append(settings, feature.unsupportedSetting)
		}
	}
	return settings, nil
}

// reportOperationalEndpoints lists the hosted service's endpoints for operational webhooks, which belong to no application.
func (r *importRun) reportOperationalEndpoints(ctx context.Context) error {
	endpoints, err := listAll[svix.Endpoint](ctx, r.Source, "/operational-webhook/endpoint")
	if isFeatureAbsent(err) {
		return nil
	}
	for _, endpoint := range endpoints {
		r.addFinding(formatEndpointName("operational-webhook", endpoint.ID), Skipped, "create it as a destination of the tenant %s", tidings.OperatorTenant)
	}
	return err
}
