package svix

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/service"
)

// applicationIn is the body of a create, a PUT and a PATCH.
type applicationIn struct {
	Name     patchField[string]            `json:"name"`
	UID      patchField[string]            `json:"uid"`
	Metadata patchField[map[string]string] `json:"metadata"`
	rateFields
}

// toPatch returns a change of the fields that are present. Location is that of the object in the request.
func (in applicationIn) toPatch(location string) (tidings.TenantChange, error) {
	if in.Name.isPresent && in.Name.getValue() == "" {
		return tidings.TenantChange{}, newFieldError(location+".name", "must have at least one character")
	}
	if err := validateUID(location+".uid", in.UID.value, applicationPrefix); err != nil {
		return tidings.TenantChange{}, err
	}
	rateLimit, err := in.toRateChange(location)
	return tidings.TenantChange{DisplayName: in.Name.toChange(), Alias: in.UID.toChange(), Metadata: in.Metadata.toChange(), RateLimit: rateLimit}, err
}

// toReplacement is toPatch, except that an absent field is cleared.
func (in applicationIn) toReplacement(location string) (tidings.TenantChange, error) {
	in.Name.clearIfAbsent()
	in.UID.clearIfAbsent()
	in.Metadata.clearIfAbsent()
	in.ThrottleRate.clearIfAbsent()
	return in.toPatch(location)
}

type applicationOut struct {
	ID       string            `json:"id"`
	UID      string            `json:"uid,omitzero"`
	Name     string            `json:"name"`
	Metadata map[string]string `json:"metadata"`
	rateOut
	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
}

func (out applicationOut) getIterator() string { return out.ID }

func toApplicationOut(tenant tidings.Tenant) applicationOut {
	return applicationOut{ID: tenant.Name, UID: tenant.Alias, Name: cmp.Or(tenant.DisplayName, tenant.Name), Metadata: tenant.Metadata,
		rateOut: toRateOut(tenant.RateLimit), CreatedAt: tenant.CreatedAt, UpdatedAt: tenant.UpdatedAt}
}

type applicationListQuery struct {
	orderedPageQuery
	// These filters of the hosted service are accepted only if they are false.
	ExcludesNoEndpoints       bool `json:"exclude_apps_with_no_endpoints"`
	ExcludesDisabledEndpoints bool `json:"exclude_apps_with_disabled_endpoints"`
	ExcludesPlayEndpoints     bool `json:"exclude_apps_with_svix_play_endpoints"`
}

func (a *adapter) listApplications(r *request, query applicationListQuery) (listResponse[applicationOut], error) {
	if query.ExcludesNoEndpoints || query.ExcludesDisabledEndpoints || query.ExcludesPlayEndpoints {
		return listResponse[applicationOut]{}, newFieldError("query", "the exclude_apps_with filters are unsupported: omit them")
	}
	return listByName(query.orderedPageQuery, ascendingOrder, func(nameRange service.NameRange) (service.RangePage[tidings.Tenant], error) {
		return a.applications.ListTenants(r.Context(), r.Caller, nameRange)
	}, toApplicationOut)
}

type applicationCreateQuery struct {
	GetIfExists bool `json:"get_if_exists"`
}

func (a *adapter) createApplication(r *request, query applicationCreateQuery, in applicationIn) (applicationOut, error) {
	change, err := in.toReplacement("body")
	if err != nil {
		return applicationOut{}, err
	}
	creation, err := a.createTenant(r.Context(), r.Caller, change, query.GetIfExists)
	r.SuccessStatus = http.StatusOK
	if creation.IsCreated {
		r.SuccessStatus = http.StatusCreated
	}
	return toApplicationOut(creation.Tenant), err
}

func (a *adapter) createTenant(ctx context.Context, caller auth.Caller, change tidings.TenantChange, reusesExisting bool) (service.TenantCreation, error) {
	change.Profile = &a.SvixProfile
	return a.applications.CreateTenant(ctx, caller, generateID(applicationPrefix, a.Service.GetTime()), change, reusesExisting)
}

// runWithApplication calls operation. If the application in the path does not exist and in is not nil, it creates it and calls operation again.
func runWithApplication[T any](a *adapter, r *request, in *applicationIn, operation func(reference string) (T, error)) (T, error) {
	reference := r.PathValue("reference")
	result, err := operation(reference)
	if in == nil || !service.IsNotFound(err) {
		return result, err
	}
	change, err := in.toReplacement("body.application")
	if err != nil {
		return result, err
	}
	if *change.Alias != reference {
		uidErr := newFieldError("body.application.uid", "must be the uid in the path")
		uidErr.code = "application_uid_mismatch"
		if *change.Alias == "" {
			uidErr.code = "application_uid_missing"
		}
		return result, uidErr
	}
	creator := r.Caller
	creator.Idempotency = nil // the key belongs to operation
	if _, err := a.createTenant(r.Context(), creator, change, true); err != nil {
		return result, err
	}
	return operation(reference)
}

func (a *adapter) getApplication(r *request, _ noInput) (applicationOut, error) {
	tenant, err := a.Service.GetTenant(r.Context(), r.Caller, r.Caller.Tenant)
	return toApplicationOut(tenant), err
}

// upsertApplication gives a new application a generated id and the uid of the body, whatever the path has, as Svix does.
func (a *adapter) upsertApplication(r *request, in applicationIn) (applicationOut, error) {
	caller, err := a.applications.ScopeToTenant(r.Context(), r.Caller, r.PathValue("reference"))
	if service.IsNotFound(err) {
		return a.createApplication(r, applicationCreateQuery{}, in)
	}
	if err != nil {
		return applicationOut{}, err
	}
	change, err := in.toReplacement("body")
	if err != nil {
		return applicationOut{}, err
	}
	tenant, err := a.applications.UpdateTenant(r.Context(), caller, change)
	return toApplicationOut(tenant), err
}

func (a *adapter) patchApplication(r *request, in applicationIn) (applicationOut, error) {
	change, err := in.toPatch("body")
	if err != nil {
		return applicationOut{}, err
	}
	tenant, err := a.applications.UpdateTenant(r.Context(), r.Caller, change)
	return toApplicationOut(tenant), err
}

func (a *adapter) deleteApplication(r *request, _ noInput) error {
	return a.Service.DeleteTenant(r.Context(), r.Caller, r.Caller.Tenant)
}
