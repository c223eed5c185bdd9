package svixid

import "github.com/tidings/tidings/internal/domain"

// MaxAttemptMicroseconds is the latest start that an attempt id can hold: its 52 bits last until the year 2112.
const MaxAttemptMicroseconds = 1<<52 - 1

// FormatAttemptID encodes the start (52 bits), the destination (45 bits) and the event (63 bits), so that the id needs no index.
func FormatAttemptID(key domain.AttemptKey) string {
	start, destination := uint64(key.StartMicroseconds), uint64(key.DestinationSuffix)
	return Bits{start >> 20, start<<44 | destination>>1, destination<<63 | uint64(key.Event)}.FormatID(AttemptPrefix)
}

// ParseAttemptID reverses FormatAttemptID.
func ParseAttemptID(id string) (_ domain.AttemptKey, isValid bool) {
	n, isValid := ParseID(AttemptPrefix, id)
	return domain.AttemptKey{
		StartMicroseconds: int64(n[0]<<20 | n[1]>>44),
		DestinationSuffix: int64((n[1]<<1 | n[2]>>63) & (1<<domain.AttemptDestinationBits - 1)),
		Event:             domain.Seq(n[2] &^ (1 << 63)),
	}, isValid
}
