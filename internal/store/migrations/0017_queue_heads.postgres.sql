-- Finds the head of an ordering group from a lower bound on its event. See queue_floors.go.
-- The additions keep the planner from using this index for other queries, and other indexes for that one.
CREATE INDEX queue_heads ON queue (destination_id, ordering_hash, (event_seq + 0)) WHERE ordering_hash <> 0 AND due_at + 0 < 9223372036854775807;
