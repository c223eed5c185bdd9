package bench

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/tidings/tidings/internal/contract/profile"
)

// Event data is valid for the alert condition kind. The stamp is in the summary field, which every built-in profile sends.
const (
	stampMarker = "bench:"
	dataPrefix  = `{"rule":"bench","url":"https://example.com/","summary":"` + stampMarker
)

// An eventStamp is embedded in each event's data, so that the receiver can identify the event and compute its latency.
type eventStamp struct {
	eventIndex int
	sentOffset time.Duration // from the start of the publish phase
}

const stampBytes = 16 // before hex encoding

// A dataPadding is the part of an event's data that follows the stamp.
type dataPadding []byte

// newDataPadding pads the data to exactly size bytes with short members of random text, so that parsing and storing it costs
// as much as for real data. If p would drop those members, it lengthens the summary instead.
func newDataPadding(size int, p *profile.Profile) dataPadding {
	const memberValueLength, maxMemberBytes = 26, 64
	paddingBytes := size - len(dataPrefix) - 2*stampBytes - len(`"}`)
	acceptsMembers := p.FindDataLoss(profile.Event{Data: []byte(`{"field0":""}`)}) == nil
	var rest []byte
	for i := 0; acceptsMembers && paddingBytes-len(rest) > maxMemberBytes; i++ {
		rest = fmt.Appendf(rest, `","field%d":"%s`, i, rand.Text()[:memberValueLength])
	}
	return append(append(rest, bytes.Repeat([]byte("."), paddingBytes-len(rest))...), `"}`...)
}

func (p dataPadding) appendData(body []byte, stamp eventStamp) []byte {
	var raw [stampBytes]byte
	binary.BigEndian.PutUint64(raw[:], uint64(stamp.eventIndex))
	binary.BigEndian.PutUint64(raw[8:], uint64(stamp.sentOffset))
	return append(hex.AppendEncode(append(body, dataPrefix...), raw[:]), p...)
}

// parseStamp extracts the stamp from a webhook body, independently of the profile's envelope.
func parseStamp(body []byte) (eventStamp, bool) {
	var raw [stampBytes]byte
	_, rest, _ := bytes.Cut(body, []byte(stampMarker))
	if len(rest) < 2*stampBytes {
		return eventStamp{}, false
	}
	_, err := hex.Decode(raw[:], rest[:2*stampBytes])
	return eventStamp{int(binary.BigEndian.Uint64(raw[:])), time.Duration(binary.BigEndian.Uint64(raw[8:]))}, err == nil
}
