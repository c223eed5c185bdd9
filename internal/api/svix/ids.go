package svix

import (
	"math/rand/v2"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/svixid"
)

// An id is a prefix and 160 bits in base 62. Generated ids are KSUIDs, so they sort by time.
const (
	applicationPrefix = svixid.ApplicationPrefix
	endpointPrefix    = svixid.EndpointPrefix
	messagePrefix     = svixid.MessagePrefix
	taskPrefix        = "qtask_"

	ksuidEpoch      = 1_400_000_000
	microsecondBits = 20
)

// encodeTime puts the microsecond after the KSUID's second, so that the ids of one second are ordered too.
func encodeTime(t time.Time) svixid.Bits {
	return svixid.Bits{uint64(max(t.Unix()-ksuidEpoch, 0)) & (1<<32 - 1), uint64(t.Nanosecond()/1000) << (64 - microsecondBits)}
}

// generateID returns a unique id. It is not a secret.
func generateID(prefix string, now time.Time) string {
	n := encodeTime(now)
	n[1] |= rand.Uint64() >> microsecondBits
	n[2] = rand.Uint64()
	return n.FormatID(prefix)
}

// formatMessagePosition returns an iterator that has the form of a message id, but identifies a position between messages.
func formatMessagePosition(seq domain.Seq) string {
	n := encodeTime(seq.GetTime())
	n[2] = uint64(seq)
	return n.FormatID(messagePrefix)
}

// parseMessagePosition reverses formatMessagePosition. For the id of a message that no longer exists, it returns the time in that id.
func parseMessagePosition(id string) (_ domain.Seq, isValid bool) {
	n, isValid := svixid.ParseID(messagePrefix, id)
	if seq := domain.Seq(n[2]); seq > 0 && formatMessagePosition(seq) == id {
		return seq, true
	}
	microseconds := min(n[1]>>(64-microsecondBits), 999_999)
	return domain.GetFirstSeqAt(time.Unix(int64(n[0])+ksuidEpoch, int64(microseconds)*1000)), isValid
}
