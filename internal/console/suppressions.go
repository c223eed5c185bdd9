package console

import (
	"cmp"
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/service"
)

type suppressionListData struct {
	Page          tidings.Page[tidings.Suppression]
	HasRunningJob bool
}

func (rc *requestContext) showSuppressions() error {
	page, err := rc.service.ListApplicableSuppressions(rc.getContext(), rc.caller, rc.getPaging())
	if err != nil {
		return err
	}
	hasRunningJob := slices.ContainsFunc(page.Data, func(s tidings.Suppression) bool { return s.State == tidings.Running })
	return rc.renderPage("suppressions", suppressionListData{Page: page, HasRunningJob: hasRunningJob})
}

func (rc *requestContext) createSuppression() (err error) {
	suppression := tidings.NewSuppression{
		Subject: rc.Form.GetValue("subject"), Note: rc.Form.GetValue("note"),
		Erase: rc.Form.isChecked("erase"), AllTenants: rc.Form.isChecked("allTenants"),
	}
	caller := rc.getUnscopedCaller()
	// With allTenants checked, the tenant input is hidden but still submitted, so it must be ignored.
	if !suppression.AllTenants {
		if caller, err = service.ScopeToTenant(caller, rc.Form.GetValue("tenant")); err != nil {
			return rc.handleFormError(err, rc.showSuppressions)
		}
		if caller.Tenant == "" {
			rc.Form.addFieldError("tenant", "enter a tenant, or select all tenants")
		}
	}
	if suppression.Erase && rc.Form.GetValue("confirm") != "erase" {
		rc.Form.addFieldError("confirm", "type the word erase, since this cannot be undone")
	}
	if rc.Form.problem != nil {
		return rc.showSuppressions()
	}
	saved, err := rc.service.CreateSuppression(rc.getContext(), caller, suppression)
	if err != nil {
		return rc.handleFormError(err, rc.showSuppressions)
	}
	noticeKey := "suppressed"
	if saved.Erase && saved.State == tidings.Done {
		noticeKey = "erased"
	} else if saved.Erase {
		noticeKey = "erasing"
	}
	// The list must be one that has the suppression, which can be for another tenant than the one in view.
	listTenant := rc.GetTenant()
	if listTenant != "" {
		listTenant = cmp.Or(saved.Tenant, listTenant)
	}
	return rc.redirectWithNotice(rc.buildURL("/suppressions", "tenant", listTenant), noticeKey)
}

func (rc *requestContext) reverseSuppression() error {
	if err := rc.service.ReverseSuppression(rc.getContext(), rc.caller, rc.getPathID()); err != nil {
		return err
	}
	return rc.redirectWithNotice(rc.BuildScopedURL("/suppressions"), "reversed")
}
