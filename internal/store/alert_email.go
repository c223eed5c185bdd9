package store

import (
	"time"

	"github.com/tidings/tidings/internal/store/sqldb"
)

// A QueuedEmail is an alert email to one recipient.
type QueuedEmail struct {
	ID, Tenant, Recipient string
	Content               string // JSON
	CreatedAt             time.Time
	AttemptCount          int
}

var selectTenantsByName = sqldb.BuildBulkSelect(selectTenants + ` AND name = $1`)

// LoadAlertEmails returns the alert addresses of each of tenants that exists.
func (r Reader) LoadAlertEmails(tenants []string) (map[string][]string, error) {
	addressesByTenant := map[string][]string{}
	return addressesByTenant, r.queryBulk(selectTenantsByName, buildSingleArgRows(tenants), func(row sqldb.Row) error {
		tenant, err := scanTenant(row)
		addressesByTenant[tenant.Name] = tenant.AlertEmails
		return err
	})
}

// LoadAlertEmailStates returns every stored state, by tenant.
func (r Reader) LoadAlertEmailStates() (map[string]string, error) {
	statesByTenant := map[string]string{}
	return statesByTenant, r.queryRows(`SELECT tenant_name, state FROM alert_email_states`, nil, func(row sqldb.Row) error {
		var tenant, state string
		err := row.Scan(&tenant, &state)
		statesByTenant[tenant] = state
		return err
	})
}

// SwapAlertEmailState replaces a tenant's state if it still equals previous, and reports whether it did. An empty state has no row.
func (tx *Tx) SwapAlertEmailState(tenant, previous, next string) (isSwapped bool, err error) {
	switch {
	case previous == "":
		return tx.queryRow(`INSERT INTO alert_email_states (tenant_name, state) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1`,
			sqldb.Args{tenant, next}, new(int))
	case next == "":
		return tx.queryRow(`DELETE FROM alert_email_states WHERE tenant_name = $1 AND state = $2 RETURNING 1`, sqldb.Args{tenant, previous}, new(int))
	default:
		return tx.queryRow(`UPDATE alert_email_states SET state = $3 WHERE tenant_name = $1 AND state = $2 RETURNING 1`,
			sqldb.Args{tenant, previous, next}, new(int))
	}
}

// EnqueueEmail stores an email that is due now.
func (tx *Tx) EnqueueEmail(e QueuedEmail) {
	tx.bufferWrite(`INSERT INTO email_queue (public_id, tenant_name, recipient, content, created_at, due_at, attempt_count)
		VALUES ($1, $2, $3, $4, $5, $5, 0)`, e.ID, e.Tenant, e.Recipient, e.Content, e.CreatedAt)
}

// FindDueEmail returns the email that has been due longest. It keeps the order of a tenant's emails to one recipient,
// so that an alert never arrives after its resolution.
func (r Reader) FindDueEmail() (e QueuedEmail, isFound bool, err error) {
	isFound, err = r.queryRow(`SELECT e.public_id, e.tenant_name, e.recipient, e.content, e.created_at, e.attempt_count
		FROM email_queue e WHERE e.due_at <= $1 AND NOT EXISTS (SELECT 1 FROM email_queue p
			WHERE p.tenant_name = e.tenant_name AND p.recipient = e.recipient AND p.created_at < e.created_at)
		ORDER BY e.due_at LIMIT 1`, sqldb.Args{r.store.GetTime()}, &e.ID, &e.Tenant, &e.Recipient, &e.Content, &e.CreatedAt, &e.AttemptCount)
	return e, isFound, err
}

// ClaimEmail counts an attempt, and schedules the next for retryAt. It reports false if another node has claimed e since it was read.
func (tx *Tx) ClaimEmail(e QueuedEmail, retryAt time.Time) (isClaimed bool, err error) {
	return tx.queryRow(`UPDATE email_queue SET due_at = $3, attempt_count = attempt_count + 1 WHERE public_id = $1 AND attempt_count = $2 RETURNING 1`,
		sqldb.Args{e.ID, e.AttemptCount, retryAt}, new(int))
}

// DeleteEmail removes an email from the queue.
func (tx *Tx) DeleteEmail(id string) {
	tx.bufferWrite(`DELETE FROM email_queue WHERE public_id = $1`, id)
}

// CountQueuedEmails returns the length of the queue.
func (r Reader) CountQueuedEmails() (emailCount int, err error) {
	_, err = r.queryRow(`SELECT count(*) FROM email_queue`, nil, &emailCount)
	return emailCount, err
}

// deleteAlertEmails removes a tenant's queued emails and state, which a new tenant with its name must not inherit.
func (tx *Tx) deleteAlertEmails(tenant string) {
	tx.bufferWrite(`DELETE FROM alert_email_states WHERE tenant_name = $1`, tenant)
	tx.bufferWrite(`DELETE FROM email_queue WHERE tenant_name = $1`, tenant)
}
