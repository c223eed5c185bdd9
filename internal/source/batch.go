package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/service"
	"github.com/tidings/tidings/internal/source/eventformat"
)

// maxVerbatimKeyBytes is the length above which a broker's key is replaced by its digest.
const maxVerbatimKeyBytes = 256

// A batch is the progress of storing the messages of one fetch.
type batch struct {
	sourceName   string
	messageCount int
	// events are not yet stored. messages has the message of each.
	events   []tidings.Event
	messages []Message
	rejected []service.RejectedMessage
}

func decodeBatch(sourceName string, mapping eventformat.Mapping, messages []Message) *batch {
	b := &batch{sourceName: sourceName, messageCount: len(messages)}
	for _, message := range messages {
		if key, hasKey := message.Headers[KeyHeader]; hasKey {
			message.Headers[KeyHeader] = convertKeyToText(key)
		}
		event, err := mapping.DecodeMessage(message.Headers, message.Body)
		if err != nil {
			b.rejectMessage(message, event, err)
			continue
		}
		if mapping.OrderingKey == nil {
			event.OrderingKey = cmp.Or(event.OrderingKey, message.Headers[KeyHeader])
		}
		switch {
		case event.ID != "":
		case message.Identity != "":
			event.ID = deriveID(sourceName, message, event)
		default:
			event.ID = domain.NewID() // assigned here, so that retrying a commit whose response was lost creates no second event
		}
		b.events, b.messages = append(b.events, event), append(b.messages, message)
	}
	return b
}

// convertKeyToText returns key, or its digest if it is binary or long.
func convertKeyToText(key string) string {
	if len(key) <= maxVerbatimKeyBytes && utf8.ValidString(key) && !strings.ContainsFunc(key, unicode.IsControl) {
		return key
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
}

// deriveID includes the body and the fields of event that can come from headers, so that a producer that reuses an identity
// loses no message. It omits the headers, to which a broker can add a delivery count. Stored ids depend on these bytes.
func deriveID(sourceName string, message Message, event tidings.Event) string {
	hash := sha256.New()
	for _, field := range []string{sourceName, message.Identity, event.Tenant, event.Type, event.OrderingKey} {
		fmt.Fprintf(hash, "%d:%s", len(field), field)
	}
	hash.Write(message.Body)
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

func (b *batch) rejectMessage(message Message, event tidings.Event, err error) {
	description := err.Error()
	if problem, ok := errors.AsType[*tidings.Problem](err); ok {
		description = problem.Detail
	}
	identified := message
	if message.Identity == "" {
		identified.Identity = fmt.Sprint(message.Headers) // sorted by name; identical messages share one record
	}
	b.rejected = append(b.rejected, service.RejectedMessage{Identity: deriveID(b.sourceName, identified, event), Tenant: event.Tenant, Subjects: event.Subjects,
		Position: message.Position, Error: description, Headers: message.Headers, Body: message.Body})
}

// publishEvents keeps the events that failed transiently, in order, and returns the first of their errors.
func (b *batch) publishEvents(ctx context.Context, publisher Publisher) (transientErr error) {
	if len(b.events) == 0 {
		return nil
	}
	events, messages := b.events, b.messages
	b.events, b.messages = nil, nil
	for i, err := range publisher.PublishEach(ctx, events) {
		_, isRejected := AsRejection(err)
		switch {
		case err == nil:
		case isRejected, errors.Is(err, domain.ErrCorrupt):
			b.rejectMessage(messages[i], events[i], err)
		default:
			transientErr = cmp.Or(transientErr, err)
			b.events, b.messages = append(b.events, events[i]), append(b.messages, messages[i])
		}
	}
	return transientErr
}
