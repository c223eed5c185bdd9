package tidings

import (
	"context"
	"io"
	"iter"
	"time"
)

// An AuditEntry records one management change or sign-in. It never contains a secret, a payload or a subject.
type AuditEntry struct {
	ID        string    `json:"id"`
	At        time.Time `json:"at"`
	Actor     string    `json:"actor" doc:"admin-key, key:ID, user:NAME, portal:LINK_ID, cli:ACCOUNT, system or anonymous. A tenant sees the operator's staff as operator."`
	ActorName string    `json:"actorName,omitzero" doc:"The description of the actor's API key."`
	Role      Role      `json:"role,omitzero"`
	Address   string    `json:"address,omitzero" doc:"The client's IP address."`
	Action    string    `json:"action" doc:"The type of resource and a verb, such as destination.update."`
	Tenant    string    `json:"tenant" doc:"Empty if the change belongs to no single tenant."`
	Target    string    `json:"target" doc:"The id or name of the resource, if it has one."`
	Fields    []string  `json:"fields,omitzero" doc:"The names of the request's fields that set or changed a value."`
	Detail    string    `json:"detail,omitzero" doc:"The values of enumerated fields, such as state=paused, or the reason for the action."`
}

// An AuditQuery selects audit entries, newest first.
type AuditQuery struct {
	Paging
	Actor  string    `json:"actor,omitzero"`
	Action string    `json:"action,omitzero" doc:"An action such as key.create, or a pattern such as key.*."`
	Target string    `json:"target,omitzero"`
	Since  time.Time `json:"since,omitzero"`
	Until  time.Time `json:"until,omitzero"`
}

// An AuditExport selects the audit entries to export.
type AuditExport struct {
	AuditQuery
	Limit  int          `json:"limit,omitzero" doc:"Maximum number of rows. Default: all."`
	Format ExportFormat `json:"format,omitzero" enum:"jsonl,csv" doc:"Default: jsonl."`
}

// AuditLog iterates over audit entries, newest first.
func (c *Client) AuditLog(ctx context.Context, query AuditQuery) iter.Seq2[AuditEntry, error] {
	return iteratePages[AuditEntry](ctx, c, "/v1/audit-log", query)
}

// ExportAuditLog writes the audit entries that match query to w, newest first. After an error, w may have part of the file.
func (c *Client) ExportAuditLog(ctx context.Context, w io.Writer, query AuditExport) error {
	return c.downloadFile(ctx, w, "/v1/exports/audit-log", query)
}
