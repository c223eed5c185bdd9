package domain

import (
	"math"
	"time"
)

// A Seq is an event's position in commit order, and its primary key. From the high bits down it holds the
// millisecond of acceptance, the microsecond within it, and the slot of the node that allocated it.
// So a time range is a key range, and a key that is lost in a restore is never allocated again.
type Seq int64

const (
	slotBits           = 10
	subMillisecondBits = 10 + slotBits

	// SlotCount is how many nodes can allocate a Seq concurrently.
	SlotCount = 1 << slotBits
	// MaxSeq is greater than every allocated Seq.
	MaxSeq Seq = math.MaxInt64
)

// GetFirstSeqAt returns the lowest Seq of the microsecond of t.
func GetFirstSeqAt(t time.Time) Seq {
	milliseconds := min(max(t.UnixMilli(), 0), math.MaxInt64>>subMillisecondBits)
	microseconds := int64(t.Nanosecond() / 1000 % 1000)
	return Seq(milliseconds<<subMillisecondBits | microseconds<<slotBits)
}

// GetTime returns when s was allocated.
func (s Seq) GetTime() time.Time {
	milliseconds, microseconds := s>>subMillisecondBits, min(s&(1<<subMillisecondBits-1)>>slotBits, 999)
	return time.UnixMicro(int64(milliseconds*1000 + microseconds)).UTC()
}

// ComputeNext returns the first Seq of slot that is greater than s and not before now.
func (s Seq) ComputeNext(now time.Time, slot int64) Seq {
	return max(s>>slotBits+1, GetFirstSeqAt(now)>>slotBits)<<slotBits | Seq(slot)
}
