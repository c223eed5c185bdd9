package service

import (
	"context"
	"strings"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/platform/export"
)

var auditColumns = []export.Column[tidings.AuditEntry]{
	export.NewTextColumn("id", func(e tidings.AuditEntry) string { return e.ID }),
	export.NewTimeColumn("at", func(e tidings.AuditEntry) time.Time { return e.At }),
	export.NewTextColumn("actor", func(e tidings.AuditEntry) string { return e.Actor }),
	export.NewTextColumn("actorName", func(e tidings.AuditEntry) string { return e.ActorName }),
	export.NewTextColumn("role", func(e tidings.AuditEntry) tidings.Role { return e.Role }),
	export.NewTextColumn("address", func(e tidings.AuditEntry) string { return e.Address }),
	export.NewTextColumn("action", func(e tidings.AuditEntry) string { return e.Action }),
	export.NewTextColumn("tenant", func(e tidings.AuditEntry) string { return e.Tenant }),
	export.NewTextColumn("target", func(e tidings.AuditEntry) string { return e.Target }),
	export.NewTextColumn("fields", func(e tidings.AuditEntry) string { return strings.Join(e.Fields, " ") }),
	export.NewTextColumn("detail", func(e tidings.AuditEntry) string { return e.Detail }),
}

// ExportAuditLog returns the entries that ListAuditEntries would.
func (s *Service) ExportAuditLog(ctx context.Context, caller auth.Caller, query tidings.AuditExport) (export.File, error) {
	return newListExport(ctx, "audit-log", query.Format, tidings.Paging{Cursor: query.Cursor, Limit: query.Limit}, auditColumns, func(paging tidings.Paging) (tidings.Page[tidings.AuditEntry], error) {
		query.Paging = paging
		return s.ListAuditEntries(ctx, caller, query.AuditQuery)
	})
}
