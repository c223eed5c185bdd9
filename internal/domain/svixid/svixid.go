// Package svixid encodes the ids of the Svix-compatible API, which the console's search box also resolves.
package svixid

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"strings"
)

// An id is a prefix and 160 bits in base 62.
const (
	MessagePrefix = "msg_"
	AttemptPrefix = "atmpt_"

	base62Digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	digitCount   = 27
)

// Bits is a 160-bit number, most significant word first. The first word has 32 bits.
type Bits [3]uint64

// FormatID returns the id that has prefix and the value n.
func (n Bits) FormatID(prefix string) string {
	var digits [digitCount]byte
	for i := range digits {
		var remainder uint64
		for j := range n {
			n[j], remainder = bits.Div64(remainder, n[j], uint64(len(base62Digits)))
		}
		digits[digitCount-1-i] = base62Digits[remainder]
	}
	return prefix + string(digits[:])
}

// ParseID reverses FormatID.
func ParseID(prefix, id string) (n Bits, isValid bool) {
	digits, hasPrefix := strings.CutPrefix(id, prefix)
	if !hasPrefix || len(digits) != digitCount {
		return n, false
	}
	for _, digit := range []byte(digits) {
		value := strings.IndexByte(base62Digits, digit)
		if value < 0 {
			return n, false
		}
		carry := uint64(value)
		for j := len(n) - 1; j >= 0; j-- {
			high, low := bits.Mul64(n[j], uint64(len(base62Digits)))
			n[j], carry = bits.Add64(low, carry, 0)
			carry += high
		}
	}
	return n, n[0]>>32 == 0
}

// DeriveMessageID returns the id of the message with eventID. The unique index on ids then also finds and deduplicates eventIds.
// Stored data depends on these bytes.
func DeriveMessageID(applicationID, eventID string) string {
	digest := sha256.Sum256([]byte(applicationID + "\x00" + eventID))
	return Bits{0, binary.BigEndian.Uint64(digest[:]), binary.BigEndian.Uint64(digest[8:])}.FormatID(MessagePrefix)
}
