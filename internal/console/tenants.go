package console

import (
	"net/url"
	"slices"
	"strconv"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

func (rc *requestContext) showTenants() error {
	query := tidings.TenantQuery{Paging: rc.getPaging(), Search: rc.Form.GetValue("q")}
	page, err := rc.service.ListTenantSummaries(rc.getContext(), rc.getUnscopedCaller(), query)
	if err := rc.handleFilterError(err); err != nil {
		return err
	}
	return rc.renderPage("tenants", page)
}

type tenantFormData struct {
	Name                   string // empty for a new tenant
	ProfileNames           []string
	Kinds                  []tidings.Kind
	DefaultMaxDestinations int
}

func (rc *requestContext) renderTenantForm(name string) error {
	return rc.renderPage("tenant-form", tenantFormData{Name: name, ProfileNames: rc.listProfileNames(), Kinds: rc.listDestinationKinds(),
		DefaultMaxDestinations: rc.service.Limits.MaxDestinations})
}

func (rc *requestContext) showNewTenantForm() error {
	rc.Form = newForm(url.Values{})
	for _, kind := range rc.service.GetTenantDefaults().AllowedKinds {
		rc.Form.values.Add("allowedKinds", string(kind))
	}
	return rc.renderTenantForm("")
}

func (rc *requestContext) getTenantByName(name string) (tidings.Tenant, error) {
	return rc.service.GetTenant(rc.getContext(), rc.getUnscopedCaller(), name)
}

func (rc *requestContext) showEditTenantForm() error {
	tenant, err := rc.getTenantByName(rc.getPathID())
	if err != nil {
		return err
	}
	rc.Form = newTenantForm(tenant)
	return rc.renderTenantForm(tenant.Name)
}

func newTenantForm(tenant tidings.Tenant) *form {
	values := url.Values{"profile": {tenant.Profile},
		"displayName": {tenant.DisplayName}, "alias": {tenant.Alias}, "metadata": {formatMetadata(tenant.Metadata)}}
	if !tenant.DefaultMaxDestinations {
		values.Set("maxDestinations", strconv.Itoa(tenant.MaxDestinations))
	}
	for _, kind := range tenant.AllowedKinds {
		values.Add("allowedKinds", string(kind))
	}
	return newEditForm(values)
}

func (rc *requestContext) createTenant() error {
	name := rc.Form.GetValue("name")
	if _, err := rc.getTenantByName(name); err == nil {
		rc.Form.addFieldError("name", "belongs to another tenant")
	}
	return rc.submitTenantForm(name, tidings.Tenant{})
}

func (rc *requestContext) updateTenant() error {
	tenant, err := rc.getTenantByName(rc.getPathID())
	if err != nil {
		return err
	}
	rc.Form.mergeConcurrentChanges(newTenantForm(tenant))
	return rc.submitTenantForm(tenant.Name, tenant)
}

// submitTenantForm saves the form as the tenant name. For a new tenant, current is the zero value.
func (rc *requestContext) submitTenantForm(name string, current tidings.Tenant) error {
	renderForm := func() error { return rc.renderTenantForm(current.Name) }
	change := rc.Form.parseTenantChange(current)
	if rc.Form.problem != nil {
		return renderForm()
	}
	caller := rc.getUnscopedCaller()
	caller.IfMatch = current.ETag
	if _, err := rc.service.SetTenant(rc.getContext(), caller, name, change); err != nil {
		return rc.handleFormError(err, renderForm)
	}
	return rc.redirectWithNotice(rc.buildResourceURL("tenants", name, name), "saved")
}

func (f *form) parseTenantChange(current tidings.Tenant) tidings.TenantChange {
	kinds := []tidings.Kind{}
	for _, kind := range f.values["allowedKinds"] {
		kinds = append(kinds, tidings.Kind(kind))
	}
	isKindRemoved := slices.ContainsFunc(current.AllowedKinds, func(kind tidings.Kind) bool { return !slices.Contains(kinds, kind) })
	if isKindRemoved && !f.isChecked("confirmKindRemoval") {
		f.addFieldError("confirmKindRemoval", "select this to confirm, or allow the kind again")
	}
	change := tidings.TenantChange{AllowedKinds: &kinds, DisplayName: new(f.GetValue("displayName")), Alias: new(f.GetValue("alias")), Metadata: f.parseMetadata()}
	if profile := f.GetValue("profile"); profile != "" {
		change.Profile = &profile
	}
	if change.DefaultMaxDestinations = !f.HasValueOrError("maxDestinations"); !change.DefaultMaxDestinations {
		change.MaxDestinations = new(f.parseInt("maxDestinations"))
	}
	return change
}

type portalLinkData struct {
	TenantName string
	Link       tidings.PortalLink
	IsReadOnly bool
}

func (rc *requestContext) createPortalLink() error {
	tenant, err := rc.getTenantByName(rc.getPathID())
	if err != nil {
		return err
	}
	caller := rc.caller
	caller.Tenant = tenant.Name
	isReadOnly := rc.Form.isChecked("readOnly")
	link, err := rc.service.CreatePortalLink(rc.getContext(), caller, tidings.NewPortalLink{ReadOnly: isReadOnly})
	if err != nil {
		return err
	}
	return rc.renderPage("portal-link", portalLinkData{TenantName: tenant.Name, Link: link, IsReadOnly: isReadOnly})
}

func (rc *requestContext) deleteTenant() error {
	if rc.Form.GetValue("confirm") != rc.getPathID() {
		return domain.NewProblem(tidings.CodeInvalid, "nothing was deleted, because the name that you typed does not match the tenant's name")
	}
	if err := rc.service.DeleteTenant(rc.getContext(), rc.getUnscopedCaller(), rc.getPathID()); err != nil {
		return err
	}
	return rc.redirectWithNotice(rc.buildURL("/tenants"), "deleted")
}
