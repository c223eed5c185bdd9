package alertemail

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

const changeBatchSize = 100

// A stateChange is one tenant's new state, and the emails that are queued in the same transaction.
type stateChange struct {
	tenant, previous, next string
	emails                 []store.QueuedEmail
}

// EnqueueEmails compares the open alerts with what was reported, stores one batch of the differences, and reports whether more remain.
func (n *Notifier) EnqueueEmails(ctx context.Context) (hasMore bool, err error) {
	changes, err := n.computeChanges(n.store.NewReader(ctx))
	if err != nil || len(changes) == 0 {
		return false, err
	}
	return len(changes) == changeBatchSize, n.store.RunTransaction(ctx, func(tx *store.Tx) error {
		for _, change := range changes { // sorted by tenant, so that two nodes cannot deadlock
			isSwapped, err := tx.SwapAlertEmailState(change.tenant, change.previous, change.next)
			if err != nil {
				return err
			}
			if isSwapped {
				for _, email := range change.emails {
					tx.EnqueueEmail(email)
				}
			}
		}
		return nil
	})
}

func (n *Notifier) computeChanges(reader store.Reader) (changes []stateChange, err error) {
	// States are read first, so that a change computed from older alerts than another node's fails its swap.
	statesByTenant, err := reader.LoadAlertEmailStates()
	if err != nil {
		return nil, err
	}
	alertsByTenant, err := loadOpenAlerts(reader)
	if err != nil {
		return nil, err
	}
	tenants := slices.AppendSeq(slices.Collect(maps.Keys(statesByTenant)), maps.Keys(alertsByTenant))
	slices.Sort(tenants)
	tenants = slices.Compact(tenants)
	recipientsByTenant, err := n.loadRecipients(reader, tenants...)
	if err != nil {
		return nil, err
	}
	now := n.store.GetTime().UTC()
	for _, tenant := range tenants {
		change := stateChange{tenant: tenant, previous: statesByTenant[tenant]}
		if err := change.computeNextState(alertsByTenant[tenant], recipientsByTenant[tenant], now); err != nil {
			return nil, fmt.Errorf("alert email state of tenant %s: %w", tenant, err)
		}
		if change.next != change.previous && len(changes) < changeBatchSize {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// loadOpenAlerts returns each tenant's open alerts. The operator tenant has all of them, whether or not it exists.
func loadOpenAlerts(reader store.Reader) (map[string][]alert, error) {
	alertsByTenant := map[string][]alert{}
	sources, err := reader.ListSourcesWithInvalidMessages()
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		alertsByTenant[tidings.OperatorTenant] = append(alertsByTenant[tidings.OperatorTenant], alert{Destination: source, Rule: domain.InvalidMessagesRule})
	}
	for rule := range wordingByRule {
		keys, err := reader.ListOpenConditionKeys(domain.AlertPrefix + rule)
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			if key.Tenant == tidings.OperatorTenant { // a copy of another tenant's alert, or that of a source
				continue
			}
			for _, tenant := range []string{key.Tenant, tidings.OperatorTenant} {
				alertsByTenant[tenant] = append(alertsByTenant[tenant], alert{Tenant: key.Tenant, Destination: key.Key, Rule: rule})
			}
		}
	}
	return alertsByTenant, nil
}

func (c *stateChange) computeNextState(openAlerts []alert, recipients []string, now time.Time) error {
	var s state
	if c.previous != "" {
		if err := json.Unmarshal([]byte(c.previous), &s); err != nil {
			return err
		}
	}
	if len(recipients) == 0 { // the interval is kept, so that replacing the addresses does not allow more emails
		s.Alerts, openAlerts = nil, nil
	}
	s.applyOpenAlerts(openAlerts, now)
	if d, isDue := s.takeDueDigest(now); isDue {
		content, err := json.Marshal(d)
		if err != nil {
			return err
		}
		for _, recipient := range recipients {
			c.emails = append(c.emails, store.QueuedEmail{ID: domain.NewID(), Tenant: c.tenant, Recipient: recipient, Content: string(content), CreatedAt: now})
		}
	}
	if len(s.Alerts) == 0 && s.LastEmailAt.IsZero() {
		return nil
	}
	next, err := json.Marshal(s)
	c.next = string(next)
	return err
}
