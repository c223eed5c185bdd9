package store

import (
	"context"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// ClaimDestinations makes node the owner of those destinations that no live node owns, and returns those that it then owns.
// It is only for a multi-node database: a single node owns every destination.
func (s *Store) ClaimDestinations(ctx context.Context, node domain.NodeID, keys []domain.DestinationKey) (owned []domain.DestinationKey, err error) {
	claim := sqldb.Query{SQL: `UPDATE destination_state SET owner_node_id = $2 WHERE destination_id =
		(SELECT s.destination_id FROM destination_state s WHERE s.destination_id = $1
		AND (s.owner_node_id = $2 OR (SELECT count(*) FROM nodes n WHERE n.id = s.owner_node_id) = 0) FOR NO KEY UPDATE SKIP LOCKED)
		RETURNING destination_id`}
	err = s.RunEngineTransaction(ctx, func(tx *Tx) error {
		// Buffered, so that it shares a round trip with the commit.
		tx.bufferStatement(sqldb.Statement{Query: claim, ArgRows: buildOwnerArgRows(node, keys), ScanRow: appendEachRow(&owned, scanValue[domain.DestinationKey])})
		return nil
	})
	return owned, err
}

// ReleaseDestinations gives up node's ownership of destinations that have no attempt in flight.
func (s *Store) ReleaseDestinations(ctx context.Context, node domain.NodeID, keys []domain.DestinationKey) error {
	if !s.IsMultiNode() {
		return nil
	}
	return s.RunEngineTransaction(ctx, func(tx *Tx) error {
		// The owner is tested in SET, not in WHERE, so that this waits for a claim that timed out but is still committing.
		tx.bufferRepeatedWrite(`UPDATE destination_state SET owner_node_id = CASE owner_node_id WHEN $2 THEN 0 ELSE owner_node_id END
			WHERE destination_id = $1`, buildOwnerArgRows(node, keys))
		return nil
	})
}

func buildOwnerArgRows(node domain.NodeID, keys []domain.DestinationKey) []sqldb.Args {
	return buildArgRows(keys, func(key domain.DestinationKey) sqldb.Args { return sqldb.Args{key, node} })
}
