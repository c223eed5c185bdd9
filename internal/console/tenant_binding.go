package console

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
)

// All tabs of a browser share its cookies, so they cannot identify the tenant of a page: every URL in the portal has a tenant parameter.

func (rc *requestContext) getPageTenant() string { return rc.r.URL.Query().Get("tenant") }

// checkTenantBinding rejects a customer's request if its page belongs to another tenant, or if it is a form with no tenant.
func (rc *requestContext) checkTenantBinding(pageTenant string) error {
	switch sessionTenant := rc.caller.BoundTenant; {
	case rc.IsOperator() || pageTenant == sessionTenant:
		return nil
	case pageTenant != "":
		rc.caller = auth.Caller{} // the error page must not show the other tenant's navigation
		return domain.NewProblem(tidings.CodeForbidden, "this page belongs to %.128s, and this browser is not signed in to it. "+
			"Nothing was changed. To continue, open the webhook settings of %.128[1]s from your account again", pageTenant)
	case rc.r.Method == http.MethodPost:
		return domain.NewProblem(tidings.CodeForbidden, "this form was opened before this browser signed in to %s. "+
			"Nothing was changed. Open the form again", sessionTenant)
	}
	return nil
}

// addDefaultTenant returns target, a path with an optional query, with tenant added unless it already has one.
func addDefaultTenant(target, tenant string) string {
	path, rawQuery, _ := strings.Cut(target, "?")
	query, _ := url.ParseQuery(rawQuery) // malformed parameters are dropped
	if query.Get("tenant") != "" {
		return target
	}
	return path + encodeQuery(query, []string{"tenant", tenant})
}
