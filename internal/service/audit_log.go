package service

import (
	"context"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/clientaddr"
	"github.com/tidings/tidings/internal/store"
)

const (
	// tenantVisibleActions is the pattern of the entries that a caller without auth.ReadAuditLog sees.
	tenantVisibleActions = "destination.*"
	// operatorActor replaces the identity of the operator's staff and programs in those entries.
	operatorActor = "operator"
)

// newAuditEntry returns an entry for an action that principal requested in ctx.
func newAuditEntry(ctx context.Context, principal auth.Principal, action string) tidings.AuditEntry {
	entry := tidings.AuditEntry{Actor: principal.GetActor(), ActorName: principal.Description, Role: principal.Role, Action: action}
	if address := clientaddr.GetAddress(ctx); address.IsValid() {
		entry.Address = address.String()
	}
	return entry
}

// buildAuditEntry describes m after it was applied with result.
func (m mutation[T]) buildAuditEntry(ctx context.Context, caller auth.Caller, result T) tidings.AuditEntry {
	entry := newAuditEntry(ctx, caller.Principal, m.action)
	entry.Tenant, entry.Target = m.locks.tenant, m.target
	if m.getTarget != nil {
		entry.Target = m.getTarget(result)
	}
	if id := findJSONField(result, "id"); entry.Target == "" && id.IsValid() {
		entry.Target = id.String()
	}
	entry.Fields, entry.Detail = describeInput(m.input, m.previous)
	return entry
}

// ListAuditEntries lists the audit log, newest first. A caller without auth.ReadAuditLog
// sees only the entries about one tenant's destinations, and none of a deleted tenant with the same name.
func (s *Service) ListAuditEntries(ctx context.Context, caller auth.Caller, query tidings.AuditQuery) (page tidings.Page[tidings.AuditEntry], err error) {
	pager, err := newAuthorizedPager("audit log", caller, auth.ReadDeliveries, query.Paging)
	if err != nil {
		return page, err
	}
	if err := validateAuditQuery(query); err != nil {
		return page, err
	}
	reader := s.newReader(ctx, caller)
	applyVisibility, err := selectAuditVisibility(reader, caller)
	if err != nil {
		return page, err
	}
	scan := store.AuditScan{SeqRange: pager.computeDescendingRange(query.Since, query.Until), Tenant: caller.Tenant, Actor: query.Actor}
	if caller.HasPermission(auth.ReadAuditLog) { // another tenant's entries must not affect a customer's cursor
		scan.Target = query.Target
	}
	if !strings.HasSuffix(query.Action, "*") {
		scan.Action = query.Action
	}
	entries, remaining, err := reader.ScanAuditLog(scan)
	if err != nil {
		return page, err
	}
	for _, stored := range entries {
		entry, isVisible := applyVisibility(stored)
		if !isVisible || !matchesAuditQuery(entry, query) {
			continue
		}
		if len(page.Data) == pager.limit {
			remaining = store.SeqRange{First: scan.First, Last: stored.Seq}
			break
		}
		page.Data = append(page.Data, entry)
	}
	if page.HasMore = !remaining.IsEmpty(); page.HasMore {
		page.NextCursor = pager.encodeCursor(cursorPosition{Seq: remaining.Last})
	}
	return page, nil
}

func validateAuditQuery(query tidings.AuditQuery) error {
	if strings.Contains(strings.TrimSuffix(query.Action, ".*"), "*") {
		return domain.NewValidationError("action", "must be an action such as key.create, or a pattern such as key.*")
	}
	return nil
}

// selectAuditVisibility returns a function that converts an entry to what caller may see of it, if anything.
func selectAuditVisibility(reader store.Reader, caller auth.Caller) (func(store.AuditEntry) (tidings.AuditEntry, bool), error) {
	if caller.HasPermission(auth.ReadAuditLog) {
		return func(stored store.AuditEntry) (tidings.AuditEntry, bool) {
			return stored.AuditEntry, caller.CanAccessTenant(stored.Tenant)
		}, nil
	}
	if err := caller.RequireTenant(); err != nil {
		return nil, err
	}
	tenant, err := reader.GetTenant(caller.Tenant)
	return func(stored store.AuditEntry) (tidings.AuditEntry, bool) {
		entry := stored.AuditEntry
		if entry.Actor != store.SystemActor && !auth.RequiresTenant(entry.Role) {
			entry.Actor, entry.Role, entry.Address = operatorActor, "", ""
		}
		entry.ActorName = "" // the operator wrote it, and only the operator can list keys
		return entry, stored.TenantKey == tenant.Key && matchesAction(entry.Action, tenantVisibleActions)
	}, err
}

func matchesAuditQuery(entry tidings.AuditEntry, query tidings.AuditQuery) bool {
	return (query.Actor == "" || query.Actor == entry.Actor) && (query.Target == "" || query.Target == entry.Target) &&
		(query.Action == "" || matchesAction(entry.Action, query.Action))
}

func matchesAction(action, pattern string) bool {
	prefix, isPattern := strings.CutSuffix(pattern, "*")
	return action == pattern || (isPattern && strings.HasPrefix(action, prefix))
}

// describeEventTarget returns the audit target of the event id. It is empty for an event with subjects,
// because its id can name one, and an erasure does not reach the audit log.
func (s *Service) describeEventTarget(ctx context.Context, caller auth.Caller, id string) string {
	event, err := getVisibleEvent(s.newReader(ctx, caller), caller, id, func(event store.Event) bool { return !event.HasSubjects })
	if err != nil { // the mutation reads the event again, and reports the error
		return ""
	}
	return event.ID
}
