package store

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// IdempotencyTTL is how long an idempotency record is valid, unless it belongs to a destination.
const IdempotencyTTL = 24 * time.Hour

// The reasons why a repeated request does not get the stored response.
var (
	ErrIdempotencyKeyReused = errors.New("the idempotency key was used with another request body")
	ErrSecretSuperseded     = errors.New("the stored response holds a secret that has been replaced")
	ErrResponseErased       = errors.New("the stored response has been erased")
)

// An IdempotencyKey holds the keyed digests of a request's idempotency key and body.
type IdempotencyKey struct {
	Tenant               string
	keyHash, requestHash []byte
}

// NewIdempotencyKey returns nil if request is nil. Stored data depends on the hash labels.
func (s *Store) NewIdempotencyKey(tenant string, request *domain.IdempotentRequest) *IdempotencyKey {
	if request == nil {
		return nil
	}
	return &IdempotencyKey{Tenant: tenant, keyHash: s.keyring.ComputeHash("idempotency key", request.Path, request.Key),
		requestHash: s.keyring.ComputeHash("request", string(request.Body))}
}

// An IdempotencyRecordID is the primary key of an idempotency record.
type IdempotencyRecordID struct {
	tenant  domain.TenantKey
	keyHash string
}

// GetRecordID returns the id of the key's record, given the key of its tenant.
func (k *IdempotencyKey) GetRecordID(tenant domain.TenantKey) IdempotencyRecordID {
	return IdempotencyRecordID{tenant, string(k.keyHash)}
}

// An IdempotencyRecord is the encrypted response to the first request with an idempotency key.
type IdempotencyRecord struct {
	ID  IdempotencyRecordID
	Seq domain.Seq

	destination           domain.DestinationKey // if not 0, the record lasts as long as this destination
	requestHash, response []byte
}

// NewIdempotencyRecord encodes response as JSON.
func (s *Store) NewIdempotencyRecord(key *IdempotencyKey, tenant domain.TenantKey, seq domain.Seq, response any) (IdempotencyRecord, error) {
	encoded, err := json.Marshal(response)
	return IdempotencyRecord{ID: key.GetRecordID(tenant), Seq: seq, requestHash: key.requestHash, response: s.encryptColumn(true, seq, encoded)}, err
}

// DecodeIdempotentResponse decodes the response of record into response, if the request of key is the same.
func (s *Store) DecodeIdempotentResponse(record IdempotencyRecord, key *IdempotencyKey, response any) error {
	switch {
	case !bytes.Equal(record.requestHash, key.requestHash):
		return ErrIdempotencyKeyReused
	case len(record.response) == 0 && record.destination != 0:
		return ErrSecretSuperseded
	case len(record.response) == 0:
		return ErrResponseErased
	}
	if err := s.decryptColumns(true, record.Seq, &record.response); err != nil {
		return err
	}
	return json.Unmarshal(record.response, response)
}

const idempotencyColumns = `tenant_id, key_hash, seq, destination_id, request_hash, response`

var (
	selectIdempotencyRecords = sqldb.BuildBulkSelect(`SELECT ` + idempotencyColumns + ` FROM idempotency_records WHERE tenant_id = $1 AND key_hash = $2`)
	// An expired record may not have been pruned yet.
	upsertIdempotencyRecords = sqldb.BuildBulkInsert("idempotency_records", idempotencyColumns, `ON CONFLICT (tenant_id, key_hash) DO UPDATE SET
		seq = excluded.seq, destination_id = excluded.destination_id, request_hash = excluded.request_hash, response = excluded.response`)
)

// LoadIdempotencyRecords returns the unexpired records among ids.
func (r Reader) LoadIdempotencyRecords(ids []IdempotencyRecordID) (map[IdempotencyRecordID]IdempotencyRecord, error) {
	records := map[IdempotencyRecordID]IdempotencyRecord{}
	minSeq := domain.GetFirstSeqAt(r.store.GetTime().Add(-IdempotencyTTL))
	argRows := buildArgRows(ids, func(id IdempotencyRecordID) sqldb.Args { return sqldb.Args{id.tenant, []byte(id.keyHash)} })
	return records, r.queryBulk(selectIdempotencyRecords, argRows, func(row sqldb.Row) error {
		var record IdempotencyRecord
		var keyHash []byte
		err := row.Scan(&record.ID.tenant, &keyHash, &record.Seq, &record.destination, &record.requestHash, &record.response)
		record.ID.keyHash = string(keyHash)
		if record.Seq >= minSeq || record.destination != 0 {
			records[record.ID] = record
		}
		return err
	})
}

// SaveIdempotencyRecords stores records of locked tenants. Their ids must be distinct.
func (tx *Tx) SaveIdempotencyRecords(records ...IdempotencyRecord) {
	tx.bufferBulkWrite(upsertIdempotencyRecords, buildArgRows(records, IdempotencyRecord.buildArgs))
}

func (r IdempotencyRecord) buildArgs() sqldb.Args {
	return sqldb.Args{r.ID.tenant, []byte(r.ID.keyHash), r.Seq, r.destination, r.requestHash, r.response}
}

func (r Reader) findIdempotencyRecord(key *IdempotencyKey) (_ IdempotencyRecord, isFound bool, err error) {
	tenant, err := r.GetTenant(key.Tenant)
	if err != nil {
		return IdempotencyRecord{}, false, err
	}
	id := key.GetRecordID(tenant.Key)
	records, err := r.LoadIdempotencyRecords([]IdempotencyRecordID{id})
	record, isFound := records[id]
	return record, isFound, err
}

// HasIdempotencyRecord reports whether key has an unexpired record.
func (r Reader) HasIdempotencyRecord(key *IdempotencyKey) (bool, error) {
	_, isFound, err := r.findIdempotencyRecord(key)
	return isFound, err
}

// LoadIdempotentResponse decodes into response what an earlier request with key returned, and reports whether there was one.
func (tx *Tx) LoadIdempotentResponse(key *IdempotencyKey, response any) (isFound bool, err error) {
	record, isFound, err := tx.findIdempotencyRecord(key)
	if err != nil || !isFound {
		return false, err
	}
	return true, tx.store.DecodeIdempotentResponse(record, key, response)
}

// SaveIdempotentResponse stores response for LoadIdempotentResponse. If it holds the secret of a destination,
// that is secretOwner, and the record lasts as long as the destination; otherwise secretOwner is 0.
// It stores nothing if the tenant does not exist, as after its deletion.
func (tx *Tx) SaveIdempotentResponse(key *IdempotencyKey, response any, secretOwner domain.DestinationKey) error {
	tenant, err := tx.GetTenant(key.Tenant)
	if err != nil || tenant.Key == NoTenant {
		return err
	}
	record, err := tx.store.NewIdempotencyRecord(key, tenant.Key, tx.store.allocateSeq(tx.store.GetTime(), 0), response)
	if err != nil {
		return err
	}
	record.destination = secretOwner
	tx.SaveIdempotencyRecords(record)
	return nil
}

// ClearSecretResponses clears the stored responses that hold earlier secrets of destination.
func (tx *Tx) ClearSecretResponses(destination domain.DestinationKey) {
	tx.bufferWrite(`UPDATE idempotency_records SET response = '' WHERE destination_id = $1`, destination)
}
