package svix

import (
	"slices"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/service"
)

const (
	minTokenSeconds      = 60 * 60
	maxTokenSeconds      = 7 * 24 * 60 * 60
	maxExpiryWaitSeconds = 3 * 24 * 60 * 60

	viewCapability = "ViewBase"
)

// allCapabilities is sorted.
var allCapabilities = []string{"CreateAttempts", "ManageEndpoint", "ManageEndpointSecret", "ManageTransformations", viewCapability, "ViewEndpointSecret"}

type portalAccessIn struct {
	Application  *applicationIn `json:"application"`
	FeatureFlags []string       `json:"featureFlags"`
	Expiry       *int           `json:"expiry"`
	SessionID    string         `json:"sessionId"`
	ReadOnly     bool           `json:"readOnly"`
	Capabilities []string       `json:"capabilities"`
}

func (in portalAccessIn) toGrant() (auth.PortalGrant, error) {
	grant := auth.PortalGrant{Role: tidings.RoleTenant, Lifetime: maxTokenSeconds * time.Second, Label: in.SessionID, FeatureFlags: in.FeatureFlags}
	if in.Expiry != nil {
		grant.Lifetime = time.Duration(*in.Expiry) * time.Second
	}
	capabilities := slices.Compact(slices.Sorted(slices.Values(in.Capabilities)))
	isViewOnly := slices.Equal(capabilities, []string{viewCapability})
	if in.Capabilities != nil && !isViewOnly && !slices.Equal(capabilities, allCapabilities) {
		return grant, newFieldError("body.capabilities", "must be %s alone, or every capability: other combinations are unsupported", viewCapability)
	}
	if in.ReadOnly || isViewOnly {
		grant.Role = tidings.RoleTenantViewer
	}
	return grant, validateRange("body.expiry", in.Expiry, minTokenSeconds, maxTokenSeconds)
}

func (a *adapter) createPortalAccess(r *request, in portalAccessIn) (service.PortalAccess, error) {
	grant, err := in.toGrant()
	if err != nil {
		return service.PortalAccess{}, err
	}
	return runWithApplication(a, r, in.Application, func(reference string) (service.PortalAccess, error) {
		caller, err := a.applications.ScopeToTenant(r.Context(), r.Caller, reference)
		if err != nil {
			return service.PortalAccess{}, err
		}
		return a.Service.CreatePortalAccess(r.Context(), caller, grant)
	})
}

type expireAllIn struct {
	Expiry     int      `json:"expiry"`
	SessionIDs []string `json:"sessionIds"`
}

func (a *adapter) expirePortalAccess(r *request, in expireAllIn) error {
	if err := validateRange("body.expiry", &in.Expiry, 0, maxExpiryWaitSeconds); err != nil {
		return err
	}
	return a.Service.ExpirePortalAccess(r.Context(), r.Caller, in.SessionIDs, time.Duration(in.Expiry)*time.Second)
}

func (a *adapter) revokePortalToken(r *request, _ noInput) error {
	return a.Service.RevokeOwnPortalToken(r.Context(), r.Caller)
}
