package alertemail

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/mailer"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/store"
)

const (
	// minRetryDelay exceeds the duration of an attempt, so that a claim is also a lease.
	minRetryDelay = 2 * mailer.SendTimeout
	maxRetryDelay = 15 * time.Minute
	maxEmailAge   = 72 * time.Hour
)

func computeRetryDelay(attemptCount int) time.Duration {
	return min(minRetryDelay<<min(attemptCount, 10), maxRetryDelay)
}

// SendDueEmail processes one due email, and reports whether the next should follow without a delay.
func (n *Notifier) SendDueEmail(ctx context.Context) (hasMore bool, err error) {
	if n.config.Node.GetMembership().IsDispatchPaused { // a restored copy of the database must not contact customers
		return false, nil
	}
	email, isFound, err := n.store.NewReader(ctx).FindDueEmail()
	if !isFound || err != nil {
		return false, err
	}
	var isClaimed bool
	err = n.store.RunTransaction(ctx, func(tx *store.Tx) (err error) {
		isClaimed, err = tx.ClaimEmail(email, n.store.GetTime().Add(computeRetryDelay(email.AttemptCount)))
		return err
	})
	if !isClaimed || err != nil {
		return false, err
	}
	outcome, err := n.attemptEmail(ctx, email)
	n.metrics.AddOutcome(outcome)
	if err != nil {
		n.config.Log.Warn("an alert email was not sent", "outcome", outcome, "tenant", email.Tenant, "attempt", email.AttemptCount+1, "error", err)
	}
	if outcome == telemetry.EmailDeferred {
		return false, nil
	}
	// Also during shutdown, or the email would be sent again after the restart.
	return true, n.store.RunTransaction(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		tx.DeleteEmail(email.ID)
		return nil
	})
}

func (n *Notifier) attemptEmail(ctx context.Context, email store.QueuedEmail) (telemetry.EmailOutcome, error) {
	recipientsByTenant, err := n.loadRecipients(n.store.NewReader(ctx), email.Tenant)
	switch {
	case err != nil:
		return telemetry.EmailDeferred, err
	case !slices.Contains(recipientsByTenant[email.Tenant], email.Recipient):
		return telemetry.EmailCancelled, nil
	case n.store.GetTime().Sub(email.CreatedAt) > maxEmailAge:
		return telemetry.EmailExpired, fmt.Errorf("it was queued more than %s ago", maxEmailAge)
	}
	d, err := decodeDigest(email.Content)
	if err != nil {
		return telemetry.EmailDeferred, err
	}
	switch err := n.sendView(ctx, email, n.config.buildDigestView(email.Tenant, d)); {
	case errors.Is(err, mailer.ErrRejected):
		return telemetry.EmailRejected, err
	case err != nil:
		return telemetry.EmailDeferred, err
	default:
		return telemetry.EmailSent, nil
	}
}

func decodeDigest(content string) (d digest, err error) {
	err = json.Unmarshal([]byte(content), &d)
	return d, err
}

// SendTestEmail sends a test message now, without the queue, and returns nil once the SMTP server has accepted it.
func (n *Notifier) SendTestEmail(ctx context.Context, recipient string) error {
	return n.sendView(ctx, store.QueuedEmail{ID: domain.NewID(), Recipient: recipient, CreatedAt: n.store.GetTime()}, n.config.buildTestView())
}

func (n *Notifier) sendView(ctx context.Context, email store.QueuedEmail, v view) error {
	v.Time = email.CreatedAt.UTC()
	text, html, err := v.renderBodies()
	if err != nil {
		return err
	}
	return n.config.Mailer.SendMessage(ctx, mailer.Message{ID: email.ID, To: email.Recipient, Date: email.CreatedAt,
		Subject: v.Subject, Text: text, HTML: html, Image: v.Brand.Logo})
}
