package store

import (
	"encoding/json/v2"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// A Replay is a stored range replay.
type Replay struct {
	tidings.Replay
	Filter         domain.ReplayFilter
	TenantKey      domain.TenantKey
	DestinationKey domain.DestinationKey // 0 means all
	FirstSeq       domain.Seq            // of the first event that it processed, or 0
	DoneSeq        domain.Seq            // the range is processed up to and including this
}

// replayRequest is the stored form of what a replay selects.
type replayRequest struct {
	tidings.ReplayRange
	Filter domain.ReplayFilter `json:"filter,omitzero"`
}

const selectReplays = `SELECT r.public_id, COALESCE((SELECT t.name FROM tenants t WHERE t.id = r.tenant_id), ''), r.tenant_id, r.destination_id,
	r.request, r.state, r.first_seq, r.cursor_seq, r.delivery_count, r.created_at,
	r.success_count, r.failure_count, r.pending_count FROM replays r`

func scanReplay(row sqldb.Row) (r Replay, err error) {
	var request []byte
	err = row.Scan(&r.ID, &r.Tenant, &r.TenantKey, &r.DestinationKey, &request, &r.State, &r.FirstSeq, &r.DoneSeq, &r.Count, &r.CreatedAt,
		&r.Succeeded, &r.Failed, &r.Pending)
	if err != nil {
		return r, err
	}
	var decoded replayRequest
	err = json.Unmarshal(request, &decoded)
	r.ReplayRange, r.Filter = decoded.ReplayRange, decoded.Filter
	return r, err
}

// SaveReplay creates a replay or records its progress. Its scope must be locked.
func (tx *Tx) SaveReplay(r Replay) error {
	request, err := json.Marshal(replayRequest{r.ReplayRange, r.Filter})
	if err != nil {
		return err
	}
	tx.bufferWrite(`INSERT INTO replays (public_id, tenant_id, destination_id, request, state, first_seq, cursor_seq, delivery_count, created_at, is_dry_run)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (public_id) DO UPDATE SET
		state = excluded.state, first_seq = excluded.first_seq, cursor_seq = excluded.cursor_seq, delivery_count = excluded.delivery_count`,
		r.ID, r.TenantKey, r.DestinationKey, request, r.State, r.FirstSeq, r.DoneSeq, r.Count, r.CreatedAt, r.DryRun)
	return nil
}

// GetReplay returns one replay.
func (r Reader) GetReplay(id string) (Replay, error) {
	return requireOneRow(r, "replay", selectReplays+` WHERE r.public_id = $1`, sqldb.Args{id}, scanReplay)
}

// ListReplays lists the replays of tenant, newest first.
func (r Reader) ListReplays(tenant domain.TenantKey, beforeID string, limit int) ([]Replay, error) {
	var b queryBuilder
	b.forceTenantPrefix("r.tenant_id", tenant)
	return collectRows(r, selectReplays+b.buildNewestFirstPage("r.public_id", beforeID, limit), b.args, scanReplay)
}

// ListRecentReplays returns the newest replays of tenant that are not dry runs.
func (r Reader) ListRecentReplays(tenant domain.TenantKey, limit int) ([]Replay, error) {
	var b queryBuilder
	b.forceTenantPrefix("r.tenant_id", tenant)
	b.addPredicate(`NOT r.is_dry_run`)
	return collectRows(r, selectReplays+b.buildNewestFirstPage("r.public_id", "", limit), b.args, scanReplay)
}

// ListRunningReplays returns the unfinished replays, oldest first.
func (r Reader) ListRunningReplays() ([]Replay, error) {
	return collectRows(r, selectReplays+` WHERE r.state = 'running' ORDER BY r.public_id`, nil, scanReplay)
}
