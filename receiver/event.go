package receiver

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/tidings/tidings/internal/contract/profile"
)

// An Event is a public event, received by webhook or from the feed. A field that the profile does not
// send has its zero value.
type Event struct {
	// Key is the deduplication key, equal for every copy of an event. It is the ID, unless the
	// profile allows several events to share an ID.
	Key        string
	ID, Type   string
	OccurredAt time.Time
	// Test is true for a test delivery, which may have a real type and realistic data but must not be acted on.
	Test bool

	// JSON is the complete public event, byte for byte. If the body is the data alone, as with svix, JSON is rebuilt
	// from the request, and lacks the type and the time.
	JSON json.RawMessage
	// Data is the part of JSON that contains the event's data. It equals JSON if the profile
	// flattens the data into the top-level object.
	Data json.RawMessage

	// Delivery describes the request that delivered this copy. It is zero for an event from the feed.
	Delivery Delivery
}

// A Delivery is request metadata for logging. Most profiles do not sign the headers that it is read from.
type Delivery struct {
	ID      string
	Attempt int // starts at 1
}

// ReadEvent parses a public event from a trusted source, such as the feed or the receiver's own
// storage. It does not call Validate. Its errors wrap ErrMalformed.
func (r *Receiver) ReadEvent(public []byte) (Event, error) {
	received, err := r.profile.ReadEvent(public)
	if err != nil {
		return Event{}, err
	}
	return convertToEvent(received), nil
}

// Validate calls Config.Validate, unless e is a test delivery. Its errors wrap ErrInvalid.
func (r *Receiver) Validate(e Event) error {
	if r.validateEvent == nil || e.Test {
		return nil
	}
	if err := r.validateEvent(e); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return nil
}

func convertToEvent(r profile.ReceivedEvent) Event {
	e := Event{
		Key: r.Key, ID: r.ID, Type: r.Type, OccurredAt: r.OccurredAt, Test: r.IsTest,
		JSON: r.Event, Data: r.Data, Delivery: Delivery{r.DeliveryID, r.Attempt},
	}
	if e.Data == nil {
		e.Data = e.JSON // the profile flattens the data into the top-level object
	}
	return e
}
