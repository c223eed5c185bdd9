package store

import (
	"encoding/json/v2"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// EventTypeChanges are the event types that changed after some version.
type EventTypeChanges struct {
	Changed      []tidings.EventType
	DeletedNames []string
	Version      int64 // of the last change
}

// LoadEventTypeChanges returns the changes after version.
func (r Reader) LoadEventTypeChanges(version int64) (EventTypeChanges, error) {
	changes := EventTypeChanges{Version: version}
	err := r.withIndexPlan().queryRows(`SELECT name, version, definition FROM event_types WHERE version > $1 ORDER BY version`, sqldb.Args{version},
		func(row sqldb.Row) error {
			var eventType tidings.EventType
			var definition []byte
			if err := row.Scan(&eventType.Name, &changes.Version, &definition); err != nil {
				return err
			}
			if len(definition) == 0 {
				changes.DeletedNames = append(changes.DeletedNames, eventType.Name)
				return nil
			}
			err := json.Unmarshal(definition, &eventType)
			changes.Changed = append(changes.Changed, eventType)
			return err
		})
	return changes, err
}

// GetEventType returns a stored event type.
func (r Reader) GetEventType(name string) (tidings.EventType, error) {
	return requireOneRow(r, "event type", `SELECT definition FROM event_types WHERE name = $1 AND length(definition) > 0`, sqldb.Args{name},
		func(row sqldb.Row) (eventType tidings.EventType, err error) {
			definition, err := scanValue[[]byte](row)
			if err == nil {
				err = json.Unmarshal(definition, &eventType)
			}
			return eventType, err
		})
}

// SaveEventType creates or updates an event type. The installation must be locked.
func (tx *Tx) SaveEventType(eventType tidings.EventType) error {
	definition, err := json.Marshal(eventType)
	tx.saveEventTypeDefinition(eventType.Name, definition)
	return err
}

// DeleteEventType deletes an event type. The installation must be locked.
func (tx *Tx) DeleteEventType(name string) { tx.saveEventTypeDefinition(name, nil) }

// saveEventTypeDefinition derives the version from the time, so that a version that a failover lost is not reused.
func (tx *Tx) saveEventTypeDefinition(name string, definition []byte) {
	tx.bufferWrite(`INSERT INTO event_types (name, version, definition)
		VALUES ($1, (SELECT CASE WHEN max(version) >= $2 THEN max(version) + 1 ELSE $2 END FROM event_types), $3)
		ON CONFLICT (name) DO UPDATE SET version = excluded.version, definition = excluded.definition`, name, tx.store.GetTime(), definition)
}
