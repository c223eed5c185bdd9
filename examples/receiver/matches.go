package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidings/tidings/receiver"
	"github.com/tidings/tidings/receiver/inbox"
)

// A revoked match keeps its row as a tombstone; otherwise an older event that arrives late would reactivate it.
const schema = `CREATE TABLE IF NOT EXISTS matches (
	address     TEXT PRIMARY KEY,
	active      INTEGER NOT NULL,
	stage       TEXT NOT NULL,
	evidence    TEXT NOT NULL,
	occurred_at INTEGER NOT NULL -- Unix microseconds
)`

const (
	typeMatch   = "exposure.match"
	typeRevoked = "exposure.revoked"
)

// A match is the state of one address.
type match struct {
	Address  string `json:"customer_address_ref"`
	Stage    string `json:"stage"`
	Evidence string `json:"evidence_ref"`

	occurredAt int64
}

type matchList struct {
	db    *sql.DB
	inbox *inbox.Inbox
}

// applyMessage processes one message, in the inbox's transaction.
func (matchList) applyMessage(ctx context.Context, m *inbox.Message) error {
	if m.Test || m.Type != typeMatch && m.Type != typeRevoked {
		return nil
	}
	parsed, err := parseMatch(m.Event)
	if err != nil {
		return inbox.Permanent(err)
	}
	tx, err := m.Tx()
	if err != nil {
		return err
	}
	return upsertMatch(ctx, tx, parsed, m.Type == typeMatch)
}

func parseMatch(e receiver.Event) (match, error) {
	m := match{occurredAt: e.OccurredAt.UnixMicro()}
	if err := json.Unmarshal(e.Data, &m); err != nil {
		return m, err
	}
	if m.Address == "" || e.OccurredAt.IsZero() {
		return m, errors.New("the event has no customer_address_ref or no occurred_at")
	}
	return m, nil
}

// upsertMatch is last-write-wins by occurredAt, so arrival order does not matter. On a tie, the active state wins.
func upsertMatch(ctx context.Context, tx *sql.Tx, m match, isActive bool) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO matches VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (address) DO UPDATE
		SET active = excluded.active, stage = excluded.stage, evidence = excluded.evidence, occurred_at = excluded.occurred_at
		WHERE (excluded.occurred_at, excluded.active) > (occurred_at, active)`,
		m.Address, isActive, m.Stage, m.Evidence, m.occurredAt)
	return err
}

// resyncMatches reconciles the list with the open conditions. Webhooks may arrive concurrently.
func (l matchList) resyncMatches(ctx context.Context, gap receiver.Gap) error {
	// Flush first: the inbox may hold a match whose revocation is in the gap.
	if err := l.inbox.Flush(ctx); err != nil {
		return err
	}
	storedMatches, err := l.listActiveMatches(ctx)
	if err != nil {
		return err
	}
	openMatches := map[string]match{}
	for e, err := range gap.Open {
		if err != nil {
			return err
		}
		if e.Type != typeMatch {
			continue
		}
		m, err := parseMatch(e)
		if err != nil {
			return fmt.Errorf("event %s: %w", e.ID, err)
		}
		openMatches[m.Address] = m
	}
	return l.replaceMatches(ctx, storedMatches, openMatches)
}

func (l matchList) replaceMatches(ctx context.Context, storedMatches []match, openMatches map[string]match) error {
	tx, err := l.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // a no-op after Commit
	for _, m := range openMatches {
		if err := upsertMatch(ctx, tx, m, true); err != nil {
			return err
		}
	}
	for _, m := range storedMatches {
		if _, isOpen := openMatches[m.Address]; isOpen {
			continue
		}
		// The revocation was missed. Dating it 1µs after the match lets every newer event override it.
		m.Stage, m.occurredAt = "UNKNOWN", m.occurredAt+1
		if err := upsertMatch(ctx, tx, m, false); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (l matchList) listActiveMatches(ctx context.Context) ([]match, error) {
	rows, err := l.db.QueryContext(ctx, `SELECT address, stage, evidence, occurred_at FROM matches WHERE active ORDER BY address`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	matches := []match{}
	for rows.Next() {
		var m match
		if err := rows.Scan(&m.Address, &m.Stage, &m.Evidence, &m.occurredAt); err != nil {
			return nil, err
		}
		matches = append(matches, m)
	}
	return matches, rows.Err()
}

// checkInbox returns an error while any received event is unprocessed.
func (l matchList) checkInbox(ctx context.Context) error {
	stats, err := l.inbox.Stats(ctx)
	if err == nil && stats.Pending+stats.SetAside > 0 {
		return fmt.Errorf("%d events are pending and %d are dead-lettered", stats.Pending, stats.SetAside)
	}
	return err
}
