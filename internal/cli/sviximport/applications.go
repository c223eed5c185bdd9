package sviximport

import (
	"context"
	"fmt"
	"net/url"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/svix"
	"github.com/tidings/tidings/internal/domain/svixid"
)

const onlyInTargetDetail = "exists only in Tidings: delete it there if it was deleted in Svix"

func (r *importRun) loadTenants(ctx context.Context) (map[string]tidings.Tenant, error) {
	tenants := map[string]tidings.Tenant{}
	for tenant, err := range r.Target.Tenants(ctx, tidings.TenantQuery{Prefix: svixid.ApplicationPrefix, Limit: maxNativePageSize}) {
		if err != nil {
			return nil, fmt.Errorf("list the tenants of Tidings: %w", err)
		}
		tenants[tenant.Name] = tenant
	}
	return tenants, nil
}

// importApplication imports application and its endpoints. Tenant is the zero value if it does not exist.
func (r *importRun) importApplication(ctx context.Context, application svix.Application, tenant tidings.Tenant) error {
	res := resource{name: application.ID, counts: &r.report.Applications, exists: tenant.Name != "", isModified: tenant.UpdatedAt.After(tenant.CreatedAt)}
	change, err := application.ToChange()
	if err != nil {
		r.skipResource(res, err.Error())
		return nil
	}
	if tenant.DisplayName == "" { // a tenant that an earlier run imported has one, and keeps its profile
		change.Profile = &r.Profile
	}
	endpoints, err := listAll[svix.Endpoint](ctx, r.Source, formatEndpointListPath(application.ID))
	if err != nil {
		return r.skipIfUnreadable(res, err)
	}
	res.compareFields = func() map[string]bool {
		return map[string]bool{"name": isEqualValue(change.DisplayName, tenant.DisplayName), "uid": isEqualValue(change.Alias, tenant.Alias),
			"metadata": isEqualMap(change.Metadata, tenant.Metadata), "throttleRate": isEqualValue(change.RateLimit, tenant.RateLimit),
			"profile": isEqualValue(change.Profile, tenant.Profile)}
	}
	res.omitField = func(field string) bool {
		return field == "displayName" && clearField(&change.DisplayName) || getRootField(field) == "metadata" && clearField(&change.Metadata)
	}
	res.saveChange = func() error { return r.saveTenant(ctx, application.ID, &tenant, change) }
	isReconciled, err := r.reconcileResource(res)
	if err != nil {
		return err
	}
	if !isReconciled && !res.exists {
		for _, endpoint := range endpoints {
			r.skipResource(resource{name: formatEndpointName(application.ID, endpoint.ID), counts: &r.report.Endpoints}, "its application was not imported")
		}
		return nil
	}
	destinations := map[string]tidings.Destination{}
	if res.exists {
		if destinations, err = r.loadDestinations(ctx, application.ID); err != nil {
			return err
		}
	}
	if err := r.raiseDestinationLimit(ctx, tenant, len(endpoints)); err != nil {
		return err
	}
	return r.importEndpoints(ctx, application.ID, endpoints, destinations)
}

// saveTenant replaces *tenant with the result. It fails if an existing tenant has changed since it was read.
func (r *importRun) saveTenant(ctx context.Context, name string, tenant *tidings.Tenant, change tidings.TenantChange) error {
	if tenant.ETag != "" {
		ctx = tidings.WithIfMatch(ctx, tenant.ETag)
	}
	saved, err := r.Target.SetTenant(ctx, name, change)
	if problem, isRejected := getRejection(err); isRejected && problem.Field == "profile" {
		return fmt.Errorf("--profile is invalid: %s", problem.Detail) // not wrapped, because every application would be rejected
	}
	if err == nil {
		*tenant = saved
	}
	return err
}

// raiseDestinationLimit raises a default maxDestinations to endpointCount, because Svix's server has no such limit.
func (r *importRun) raiseDestinationLimit(ctx context.Context, tenant tidings.Tenant, endpointCount int) error {
	if r.IsDryRun || !tenant.DefaultMaxDestinations || endpointCount <= tenant.MaxDestinations {
		return nil
	}
	err := r.saveTenant(ctx, tenant.Name, &tenant, tidings.TenantChange{MaxDestinations: &endpointCount})
	if _, isRejected := getRejection(err); isRejected {
		return nil // each endpoint beyond the limit is reported as skipped
	}
	if err == nil {
		r.addFinding(tenant.Name, Note, "maxDestinations was raised to %d, its number of endpoints", endpointCount)
	}
	return err
}

func formatEndpointListPath(applicationID string) string {
	return "/app/" + url.PathEscape(applicationID) + "/endpoint"
}
