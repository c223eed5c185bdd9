package store

import (
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// A RecipientSet holds the destinations that were sent an event of a condition, and so must be sent its close event.
// The Event of each key is the condition's open event.
type RecipientSet = map[domain.DeliveryKey]bool

var (
	// Step 4 is condition.Closed. It is a literal so that the partial index is used.
	selectCloseEvents = sqldb.BuildBulkSelect(`SELECT ` + eventColumns + `, substr(e.data, 1, 0)` + eventTenantColumns + `
		FROM events e CROSS JOIN tenants t WHERE e.open_event_seq = $1 AND e.condition_step = 4 AND t.id = e.tenant_id`)
	selectRecipients = sqldb.BuildBulkSelect(`SELECT open_event_seq, destination_id FROM condition_recipients WHERE open_event_seq = $1`)
)

// LoadCloseEvents returns the close event, without its data, for each of openEvents that has one.
func (r Reader) LoadCloseEvents(openEvents []domain.Seq) (map[domain.Seq]Event, error) {
	closeEvents := map[domain.Seq]Event{}
	return closeEvents, r.withIndexPlan().queryBulk(selectCloseEvents, buildSingleArgRows(openEvents), func(row sqldb.Row) error {
		e, err := r.store.scanTenantEvent(row)
		closeEvents[e.OpenEventSeq] = e
		return err
	})
}

// LoadConditionRecipients returns the recipients of the conditions that openEvents opened.
func (r Reader) LoadConditionRecipients(openEvents []domain.Seq) (RecipientSet, error) {
	recipients := RecipientSet{}
	return recipients, r.withIndexPlan().queryBulk(selectRecipients, buildSingleArgRows(openEvents), func(row sqldb.Row) error {
		key, err := scanDeliveryKey(row)
		recipients[key] = true
		return err
	})
}
