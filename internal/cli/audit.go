package cli

import (
	"strings"
	"time"

	"github.com/tidings/tidings"
)

type auditCommand struct {
	sessionFlags
	List   auditList   `cmd:"" default:"withargs" help:"List management changes and sign-ins, newest first."`
	Export auditExport `cmd:"" help:"Print all matching entries as JSON Lines or CSV."`
}

var auditTable = tableFormat[tidings.AuditEntry]{"AT ACTOR ADDRESS ACTION TENANT TARGET FIELDS DETAIL", func(e tidings.AuditEntry) []string {
	return []string{formatTime(e.At), e.Actor, e.Address, e.Action, e.Tenant, e.Target, strings.Join(e.Fields, ","), e.Detail}
}}

type auditFilterFlags struct {
	Actor  string `placeholder:"ACTOR" help:"Filter by actor, such as admin-key, key:ID or user:EMAIL."`
	Action string `placeholder:"ACTION" help:"Filter by an action such as key.create, or a pattern such as 'key.*'."`
	Target string `placeholder:"ID" help:"Filter by the id or name of the resource."`
	timeRangeFlags
}

func (f auditFilterFlags) buildQuery(paging tidings.Paging) tidings.AuditQuery {
	return tidings.AuditQuery{Paging: paging, Actor: f.Actor, Action: f.Action, Target: f.Target, Since: time.Time(f.Since), Until: time.Time(f.Until)}
}

type auditList struct {
	listFlags
	auditFilterFlags
}

func (c *auditList) Run(s *session) error {
	return auditTable.printList(s, c.listFlags, s.client.AuditLog(s.ctx, c.buildQuery(c.getPaging())))
}

type auditExport struct {
	auditFilterFlags
	exportFlags
}

func (c *auditExport) Run(s *session) error {
	return s.client.ExportAuditLog(s.ctx, s.getExportWriter(), tidings.AuditExport{AuditQuery: c.buildQuery(tidings.Paging{}), Format: c.Format})
}
