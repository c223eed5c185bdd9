package httpapi

import (
	"errors"
	"io"
	"net/http"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/fairshare"
)

// A BodyClass selects the size limit of a route's request body.
type BodyClass int

// The body classes. SettingsBody is the default.
const (
	SettingsBody BodyClass = iota
	EventBody
	BatchBody
)

const (
	maxSettingsBytes = 256 << 10
	// maxEnvelopeBytes covers all fields of an event except its data.
	maxEnvelopeBytes = 192 << 10
	// maxUnreservedBytes is about the memory overhead of a connection, so a body up to this size needs no reservation.
	maxUnreservedBytes = 16 << 10

	publisherMemoryBytes    = 64 << 20
	nonPublisherMemoryBytes = 16 << 20
	// decodedSizeFactor bounds the memory of decoded settings in relation to their JSON, of which a filter's lists have the worst.
	decodedSizeFactor  = 16
	bufferGrowthFactor = 4
)

// A BodyReader limits the size of each request body and divides the memory for buffered bodies among tenants.
// Publishers have a separate memory pool, so that slow uploads by tenants cannot starve them.
type BodyReader struct {
	maxBytesByClass                     [3]int64
	publisherMemory, nonPublisherMemory *fairshare.Pool[string]
}

// NewBodyReader returns a BodyReader for the given limits on one event's data and on a batch's body.
func NewBodyReader(maxEventDataBytes, maxBatchBytes int64) *BodyReader {
	maxEventBytes := maxEventDataBytes + maxEnvelopeBytes
	return &BodyReader{
		maxBytesByClass:    [...]int64{SettingsBody: maxSettingsBytes, EventBody: maxEventBytes, BatchBody: maxBatchBytes},
		publisherMemory:    fairshare.NewPool[string]("publish_memory", max(publisherMemoryBytes, int(maxEventBytes), int(maxBatchBytes)), domain.ShareWaitTimeout),
		nonPublisherMemory: fairshare.NewPool[string]("request_memory", nonPublisherMemoryBytes, domain.ShareWaitTimeout),
	}
}

// ListResourceStats returns the usage of both memory pools.
func (b *BodyReader) ListResourceStats() []fairshare.Stats {
	return []fairshare.Stats{b.publisherMemory.GetStats(), b.nonPublisherMemory.GetStats()}
}

// readBody sets r.RawBody. The caller must release r.bodyMemory, even after an error.
func (b *BodyReader) readBody(w http.ResponseWriter, r *Request, class BodyClass) error {
	memory := b.publisherMemory
	if !r.Caller.HasPermission(auth.PublishEvents) {
		memory, class = b.nonPublisherMemory, SettingsBody
	}
	maxBytes := b.maxBytesByClass[class]
	source, length, err := openBody(w, r.Request, maxBytes)
	if err != nil {
		return err
	}
	if r.ContentLength > maxBytes {
		return newBodyTooLargeError(maxBytes)
	}
	if length < 0 {
		length = maxBytes + 1
	}
	if err := readGrowingBody(r, source, int(length), memory); err != nil {
		return err
	}
	if int64(len(r.RawBody)) > maxBytes {
		return newBodyTooLargeError(maxBytes)
	}
	if class == SettingsBody {
		return r.reserveBodyMemory(memory, decodedSizeFactor*len(r.RawBody))
	}
	return nil
}

// reserveBodyMemory raises the memory that r holds to byteCount.
func (r *Request) reserveBodyMemory(memory *fairshare.Pool[string], byteCount int) error {
	if byteCount <= maxUnreservedBytes {
		return nil
	}
	if r.bodyMemory == nil {
		r.bodyMemory = memory.NewLease(r.Caller.GetShareKey())
	}
	return r.bodyMemory.ResizeAmount(r.Context(), byteCount)
}

// readGrowingBody reads up to maxLength bytes. It charges the buffer to r.bodyMemory as it fills,
// so that a length that is declared and not sent costs nothing.
func readGrowingBody(r *Request, source io.Reader, maxLength int, memory *fairshare.Pool[string]) error {
	body := make([]byte, 0, min(maxLength, maxUnreservedBytes))
	for len(body) < maxLength {
		if len(body) == cap(body) {
			size := min(bufferGrowthFactor*len(body), maxLength)
			if err := r.reserveBodyMemory(memory, size); err != nil {
				return err
			}
			body = append(make([]byte, 0, size), body...)
		}
		byteCount, err := source.Read(body[len(body):cap(body)])
		body = body[:len(body)+byteCount]
		if errors.Is(err, io.EOF) {
			break // net/http reports a body that is shorter than its Content-Length as io.ErrUnexpectedEOF
		}
		if err != nil {
			return wrapBodyReadError(err)
		}
	}
	r.RawBody = body
	return nil
}

func newBodyTooLargeError(maxBytes int64) error {
	return domain.NewProblem(tidings.CodeTooLarge, "the body exceeds %d bytes: send fewer or smaller events, or a link to large content", maxBytes)
}

func wrapBodyReadError(err error) error {
	if problem, ok := errors.AsType[*tidings.Problem](err); ok {
		return problem
	}
	if err != nil {
		return domain.NewProblem(tidings.CodeMalformed, "the body was truncated, or reading it timed out")
	}
	return nil
}
