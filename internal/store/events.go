package store

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"unicode/utf8"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/store/sqldb"
)

const (
	// isSubjectSuppressed tests the subject reference m. As a join, PostgreSQL could plan it as a scan of all suppressions.
	isSubjectSuppressed = `(SELECT count(*) FROM suppressions p WHERE p.subject_hash = m.subject_hash AND p.tenant_id IN (0, m.tenant_id)) > 0`

	hasSuppressedSubject = `(e.has_subjects AND EXISTS (SELECT 1 FROM subject_references m WHERE m.seq = e.seq AND ` + isSubjectSuppressed + `))`

	// isEventSuppressed is true for an event that was withheld, and for any other while one of its subjects is suppressed.
	isEventSuppressed = `(e.is_suppressed OR ` + hasSuppressedSubject + `)`

	eventColumns = `e.seq, e.public_id, e.type, e.class, e.occurred_at, e.ordering_hash, e.has_subjects, ` + isEventSuppressed + `,
		e.open_event_seq, e.condition_step, e.condition_id, e.traceparent, e.channels, e.alias, e.ordering_key, e.novelty`
	eventTenantColumns = `, t.name, t.id, t.profile, length(e.data)`

	// maxInlinePayloadSize is the largest payload that a scan reads with its row. Larger ones are read afterwards, if they are needed.
	maxInlinePayloadSize = 16 << 10
)

// scanEvent scans eventColumns, the data, and then extraTargets. It sets Data to nil if the row is corrupt.
func (s *Store) scanEvent(row sqldb.Row, extraTargets ...any) (*domain.Event, error) {
	e := &domain.Event{}
	var raw struct{ orderingKey, novelty []byte } // one allocation
	err := row.Scan(append([]any{&e.Seq, &e.ID, &e.Type, &e.Class, &e.OccurredAt, &e.OrderingHash, &e.HasSubjects, &e.IsSuppressed,
		&e.OpenEventSeq, &e.TransitionType, &e.ConditionID, &e.Traceparent, (*string)(&e.Channels), &e.Alias, &raw.orderingKey, &raw.novelty, &e.Data}, extraTargets...)...)
	isCorrupt := s.decryptColumns(e.HasSubjects, e.Seq, &raw.orderingKey, &raw.novelty, &e.Data) != nil ||
		(len(raw.novelty) > 0 && json.Unmarshal(raw.novelty, &e.Novelty) != nil) || !isValidPayload(e.Data)
	if isCorrupt {
		e.Data = nil
	}
	e.OrderingKey = string(raw.orderingKey)
	return e, err
}

func isValidPayload(data []byte) bool {
	return rawjson.IsObjectOrArray(data) && utf8.Valid(data) &&
		jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true), rawjson.AllowUnpairedSurrogates)
}

// An Event is a stored event, with the key and profile of its tenant.
type Event struct {
	*domain.Event
	TenantKey domain.TenantKey
	Profile   string
	Size      int // of the stored data; 0 after erasure
}

// scanTenantEvent scans eventColumns, the data and eventTenantColumns.
func (s *Store) scanTenantEvent(row sqldb.Row) (e Event, err error) {
	var tenant string
	e.Event, err = s.scanEvent(row, &tenant, &e.TenantKey, &e.Profile, &e.Size)
	e.Tenant = tenant
	return e, err
}

// GetEvent finds one of a tenant's events by its id.
func (r Reader) GetEvent(tenant, id string) (Event, error) {
	return requireOneRow(r.withIndexPlan(), "event", `SELECT `+eventColumns+`, e.data`+eventTenantColumns+` FROM tenants t CROSS JOIN events e
		WHERE t.name = $1 AND NOT t.is_deleted AND e.public_id = $2 AND e.tenant_id + 0 = t.id`, sqldb.Args{tenant, id}, r.store.scanTenantEvent)
}

// GetEventBySeq finds an event by its Seq.
func (r Reader) GetEventBySeq(seq domain.Seq) (Event, error) {
	return requireOneRow(r, "event", `SELECT `+eventColumns+`, e.data`+eventTenantColumns+` FROM events e CROSS JOIN tenants t
		WHERE e.seq = $1 AND t.id = e.tenant_id AND NOT t.is_deleted`, sqldb.Args{seq}, r.store.scanTenantEvent)
}

// FindEventSeqs returns the events that have id. Each tenant has at most one.
func (r Reader) FindEventSeqs(tenant domain.TenantKey, id string) ([]domain.Seq, error) {
	var b queryBuilder
	b.addPredicate(`public_id = ?`, id)
	b.filterByTenant(`tenant_id + 0`, tenant)
	sql := `SELECT seq FROM events` + b.buildWhereClause() + ` LIMIT ` + b.addArg(maxScanEntries)
	return collectRows(r, sql, b.args, scanValue[domain.Seq])
}

// An EventID is an event's public id, qualified by its tenant.
type EventID struct {
	Tenant domain.TenantKey
	ID     string
}

// An ExistingEvent is what is needed to compare a repeated publish with the stored event.
type ExistingEvent struct {
	Type          string
	Class         domain.EventClass
	OrderingHash  domain.OrderingHash
	Channels      domain.ChannelSet
	Data          []byte
	HasSubjects   bool
	DeliveryCount int
}

var selectExistingEvents = sqldb.BuildBulkSelect(`SELECT e.tenant_id, e.public_id, e.seq, e.type, e.class, e.ordering_hash, e.channels, e.has_subjects, e.data,
	(SELECT count(*) FROM deliveries d WHERE d.event_seq = e.seq) FROM events e WHERE e.public_id = $1 AND e.tenant_id + 0 = $2`)

// VisitExistingEvents calls visit for each of ids that is stored. Only one payload is in memory at a time.
func (r Reader) VisitExistingEvents(ids []EventID, visit func(EventID, ExistingEvent)) error {
	argRows := buildArgRows(ids, func(id EventID) sqldb.Args { return sqldb.Args{id.ID, id.Tenant} })
	return r.queryBulk(selectExistingEvents, argRows, func(row sqldb.Row) error {
		var id EventID
		var event ExistingEvent
		var seq domain.Seq
		if err := row.Scan(&id.Tenant, &id.ID, &seq, &event.Type, &event.Class, &event.OrderingHash, (*string)(&event.Channels),
			&event.HasSubjects, &event.Data, &event.DeliveryCount); err != nil {
			return err
		}
		if err := r.store.decryptColumns(event.HasSubjects, seq, &event.Data); err != nil {
			return err
		}
		visit(id, event)
		return nil
	})
}

var selectPayloads = sqldb.BuildBulkSelect(`SELECT ` + eventColumns + `, e.data FROM events e WHERE e.seq = $1`)

// loadLargePayloads sets the Data of those events whose payload was too large to be read inline.
func (r Reader) loadLargePayloads(events []Event) error {
	largeEvents := map[domain.Seq]*domain.Event{}
	var argRows []sqldb.Args
	for _, e := range events {
		if e.Size > maxInlinePayloadSize {
			largeEvents[e.Seq] = e.Event
			argRows = append(argRows, sqldb.Args{e.Seq})
		}
	}
	return r.queryBulk(selectPayloads, argRows, func(row sqldb.Row) error {
		e, err := r.store.scanEvent(row)
		if err == nil {
			largeEvents[e.Seq].Data, largeEvents[e.Seq].IsSuppressed = e.Data, e.IsSuppressed
		}
		return err
	})
}

// GetLastSeq returns the greatest Seq of a tenant's events that is less than before, or 0.
func (r Reader) GetLastSeq(tenant domain.TenantKey, before domain.Seq) (seq domain.Seq, err error) {
	var b queryBuilder
	b.forceIndexPrefix("tenant_id", tenant)
	b.addPredicate(`seq < ?`, before)
	_, err = r.withIndexPlan().queryRow(`SELECT seq FROM events`+b.buildOrderedClauses(descending, "seq")+` LIMIT 1`, b.args, &seq)
	return seq, err
}

// hashNoveltyDimension uses a label on which stored data depends.
func (s *Store) hashNoveltyDimension(dimension profile.NoveltyDimension) []byte {
	return s.keyring.ComputeHash("novelty", dimension.Name, dimension.Value)
}

// LabelNovelty labels each novelty dimension of e as the first occurrence in its tenant's history, or as a repeat.
func (r Reader) LabelNovelty(e Event) error {
	for i, dimension := range e.Novelty {
		var b queryBuilder
		b.forceTenantPrefix("tenant_id", e.TenantKey)
		b.addPredicate(`value_hash = ?`, r.store.hashNoveltyDimension(dimension))
		var firstSeq domain.Seq
		sql := `SELECT event_seq FROM novelty` + b.buildOrderedClauses(ascending, "event_seq") + ` LIMIT 1`
		if _, err := r.withIndexPlan().queryRow(sql, b.args, &firstSeq); err != nil {
			return err
		}
		e.Novelty[i].Label = tidings.NoveltyRepeat
		if firstSeq == e.Seq {
			e.Novelty[i].Label = tidings.NoveltyFirst
		}
	}
	return nil
}
