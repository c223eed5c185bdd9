package service

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json/v2"
	"hash/crc32"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
)

// A cursorPosition is the content of a cursor. Each list uses a subset of the fields.
type cursorPosition struct {
	Seq            domain.Seq            `json:"s,omitzero"`
	DestinationKey domain.DestinationKey `json:"r,omitzero"`
	Name           string                `json:"n,omitzero"`
	Tenant         string                `json:"t,omitzero"`
	AttemptCount   int                   `json:"a,omitzero"` // of the first delivery's attempts, how many are not listed yet
	FeedSeq        domain.Seq            `json:"f,omitzero"`
}

// A pager decodes and encodes the cursors of one list. Their checksum is unkeyed, so they stay valid after a key rotation.
type pager struct {
	checksumPrefix string // binds a cursor to its list and tenant
	limit          int
	after          cursorPosition
}

func newPager(listName, tenant string) pager {
	return pager{checksumPrefix: listName + " " + tenant}
}

// newAuthorizedPager checks that the caller has permission, and then validates paging.
func newAuthorizedPager(listName string, caller auth.Caller, permission auth.Permission, paging tidings.Paging) (pager, error) {
	if err := caller.RequirePermission(permission); err != nil {
		return pager{}, err
	}
	p := newPager(listName, caller.Tenant)
	p.limit = cmp.Or(paging.Limit, defaultPageSize)
	if p.limit < 0 || p.limit > maxPageSize {
		return pager{}, domain.NewValidationError("limit", "must be between 1 and %d", maxPageSize)
	}
	if paging.Cursor == "" {
		return p, nil
	}
	after, ok := p.decodeCursor(paging.Cursor)
	if !ok {
		return pager{}, domain.NewFieldProblem(tidings.CodeInvalidCursor, "cursor", "is malformed, or comes from another list or tenant: pass nextCursor back unchanged")
	}
	p.after = after
	return p, nil
}

func (p pager) decodeCursor(cursor string) (position cursorPosition, ok bool) {
	decoded, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || len(decoded) < crc32.Size {
		return position, false
	}
	if json.Unmarshal(decoded[crc32.Size:], &position) != nil || !domain.IsStorableText(position.Name+position.Tenant) {
		return position, false
	}
	return position, p.encodeCursor(position) == cursor
}

func (p pager) encodeCursor(position cursorPosition) string {
	content, _ := json.Marshal(position) // cannot fail, because the names are ASCII
	checksum := crc32.ChecksumIEEE(append([]byte(p.checksumPrefix), content...))
	return base64.RawURLEncoding.EncodeToString(append(binary.BigEndian.AppendUint32(nil, checksum), content...))
}

// computeDescendingRange returns the sequence numbers in [since, until) that a newest-first list has not yet returned.
func (p pager) computeDescendingRange(since, until time.Time) store.SeqRange {
	seqRange := store.SeqRange{First: domain.GetFirstSeqAt(since), Last: domain.MaxSeq - 1}
	if !until.IsZero() {
		seqRange.Last = domain.GetFirstSeqAt(until) - 1
	}
	if p.after.Seq != 0 {
		seqRange.Last = min(seqRange.Last, p.after.Seq)
	}
	return seqRange
}

// buildPage converts rows, which were queried with a limit of p.limit+1 to detect a next page.
func buildPage[Row, Item any](p pager, rows []Row, convertRow func(Row) (Item, cursorPosition)) tidings.Page[Item] {
	page := tidings.Page[Item]{HasMore: len(rows) > p.limit}
	var lastPosition cursorPosition
	for _, row := range rows[:min(len(rows), p.limit)] {
		item, position := convertRow(row)
		page.Data = append(page.Data, item)
		lastPosition = position
	}
	if page.HasMore {
		page.NextCursor = p.encodeCursor(lastPosition)
	}
	return page
}

// mapPage converts each item of page, and stops at the first error.
func mapPage[From, To any](page tidings.Page[From], convertItem func(From) (To, error)) (tidings.Page[To], error) {
	result := tidings.Page[To]{NextCursor: page.NextCursor, HasMore: page.HasMore, SearchedBackTo: page.SearchedBackTo, Data: make([]To, len(page.Data))}
	for i, item := range page.Data {
		converted, err := convertItem(item)
		if err != nil {
			return tidings.Page[To]{}, err
		}
		result.Data[i] = converted
	}
	return result, nil
}
