package console

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
)

// canViewAuditLog is false for a role that sees only a tenant's entries, until it selects a tenant.
func (rc *requestContext) canViewAuditLog() bool {
	return rc.caller.HasPermission(auth.ReadAuditLog) || rc.GetTenant() != ""
}

func (rc *requestContext) showAuditLog() error {
	if !rc.canViewAuditLog() {
		return rc.redirectTo(rc.buildURL("/tenants"))
	}
	query := tidings.AuditQuery{Actor: rc.Form.GetValue("actor"), Action: rc.Form.GetValue("action"), Target: rc.Form.GetValue("target"),
		Since: rc.Form.parseTime("since"), Until: rc.Form.parseTime("until")}
	if format := rc.getExportFormat(); format != "" {
		return rc.serveExport(rc.service.ExportAuditLog(rc.getContext(), rc.caller, tidings.AuditExport{AuditQuery: query, Format: format}))
	}
	query.Paging = rc.getPaging()
	page, err := rc.service.ListAuditEntries(rc.getContext(), rc.caller, query)
	if err := rc.handleFilterError(err); err != nil {
		return err
	}
	return rc.renderPage("audit-log", page)
}
