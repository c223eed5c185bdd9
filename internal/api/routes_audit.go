package api

import (
	"github.com/tidings/tidings/internal/api/httpapi"
	"github.com/tidings/tidings/internal/service"
)

func listAuditRoutes(s *service.Service) []httpapi.Route {
	return []httpapi.Route{
		httpapi.NewQueryRoute("GET /v1/audit-log", "listAuditEntries", "List management changes and sign-ins, newest first", adaptList(s.ListAuditEntries)),
		httpapi.NewQueryRoute("GET /v1/exports/audit-log", "exportAuditLog", "Export the audit log as JSON Lines or CSV", adaptList(s.ExportAuditLog)),
	}
}
