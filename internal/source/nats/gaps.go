package nats

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tidings/tidings/internal/source"
)

// A gapReader keeps order after a crash. JetStream redelivers the messages of a lost client only after AckWait,
// and delivers later ones meanwhile. So the range that may be unacknowledged is read from the stream and stored first,
// which makes the redeliveries duplicates.
type gapReader struct {
	stream            jetstream.Stream
	subjects          []string
	consumerCreatedAt time.Time
	maxBatchSize      int

	// lastDelivery is the consumer sequence number up to which every delivery is accounted for.
	lastDelivery uint64
	// The gap is the stream sequence numbers in (readThrough, gapEnd].
	readThrough, gapEnd uint64
}

func newGapReader(stream jetstream.Stream, info *jetstream.ConsumerInfo, maxBatchSize int) *gapReader {
	g := &gapReader{stream: stream, subjects: info.Config.FilterSubjects, consumerCreatedAt: info.Created, maxBatchSize: maxBatchSize}
	if info.Config.FilterSubject != "" {
		g.subjects = []string{info.Config.FilterSubject}
	} else if len(g.subjects) == 0 {
		g.subjects = []string{">"}
	}
	g.updateRange(info)
	return g
}

func (g *gapReader) hasGap() bool { return g != nil && g.readThrough < g.gapEnd }

// recordPull reports whether pulled directly follows the previous pull, so that no other client can hold an earlier message.
func (g *gapReader) recordPull(pulled []jetstream.Msg) (isContiguous bool) {
	readThrough := g.readThrough
	for i, message := range pulled {
		metadata, err := message.Metadata()
		if err != nil || metadata.Sequence.Consumer != g.lastDelivery+uint64(i)+1 {
			return false
		}
		readThrough = max(readThrough, metadata.Sequence.Stream)
	}
	g.lastDelivery, g.readThrough = g.lastDelivery+uint64(len(pulled)), readThrough
	return true
}

func (g *gapReader) findGap(info *jetstream.ConsumerInfo) error {
	if !info.Created.Equal(g.consumerCreatedAt) {
		return errors.New("the consumer was recreated")
	}
	g.updateRange(info)
	return nil
}

func (g *gapReader) updateRange(info *jetstream.ConsumerInfo) {
	g.lastDelivery, g.gapEnd = info.Delivered.Consumer, info.Delivered.Stream
	g.readThrough = max(g.readThrough, info.AckFloor.Stream)
	// Until its first acknowledgement, the floor of a consumer that skipped the start of the stream can be below its start.
	hasUnknownStart := info.AckFloor.Consumer == 0 && info.Config.DeliverPolicy != jetstream.DeliverAllPolicy
	if info.NumAckPending == 0 || hasUnknownStart {
		g.gapEnd = 0
	}
}

// readBatch returns the next messages of the gap.
func (g *gapReader) readBatch(ctx context.Context) (messages []source.Message, err error) {
	for byteCount := 0; g.hasGap() && len(messages) < g.maxBatchSize && byteCount < maxBatchBytes; {
		next, err := g.readNextMessage(ctx)
		if err != nil {
			return nil, err
		}
		if next == nil || next.Sequence > g.gapEnd {
			g.readThrough = g.gapEnd
			break
		}
		g.readThrough, byteCount = next.Sequence, byteCount+len(next.Data)
		messages = append(messages, convertMessage(g.stream.CachedInfo().Config.Name, next))
	}
	return messages, nil
}

// readNextMessage returns the first message after readThrough that matches the consumer's filter, or nil.
func (g *gapReader) readNextMessage(ctx context.Context) (next *jetstream.RawStreamMsg, err error) {
	for _, subject := range g.subjects {
		stored, err := g.stream.GetMsg(ctx, g.readThrough+1, jetstream.WithGetMsgSubject(subject))
		switch {
		case errors.Is(err, jetstream.ErrMsgNotFound):
		case err != nil:
			return nil, err
		case next == nil || stored.Sequence < next.Sequence:
			next = stored
		}
	}
	return next, nil
}
