package profile

import (
	"cmp"
	"time"

	"github.com/tidings/tidings"
)

// A Sample is a deterministic signed request, for use as a test vector.
type Sample struct {
	Request
	Target string
	Time   time.Time
	// VerifyingKey is the secret or, for a key pair, the public key.
	VerifyingKey string
}

// NewSampleEvent returns an event with the data fields that the built-in profiles require.
func NewSampleEvent() Event {
	return Event{
		ID:             "019b76da-a800-7000-8000-000000000001",
		Type:           "alert.firing",
		Tenant:         "acme",
		OccurredAt:     time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC),
		Classification: tidings.Live,
		Data:           []byte(`{"rule":"site_down","state":"firing","summary":"No answer","url":"https://example.com/a/1"}`),
	}
}

// BuildSample signs e with a fixed, published secret.
func (p *Profile) BuildSample(e Event) Sample {
	secret := p.encodeSecret([]byte("a sample: never sign with this!!"))
	key, _ := p.ParseSecret(secret) // encodeSecret returns a valid secret
	m := Message{
		Event:         e,
		DeliveryID:    "019b76da-a800-7000-8000-000000000002",
		DestinationID: "019b76da-a800-7000-8000-000000000003",
		Attempt:       1,
		Target:        "/webhooks",
		Now:           e.OccurredAt.Add(time.Second),
	}
	return Sample{Request: p.RenderRequest(m, []Key{key}), Target: m.Target, Time: m.Now, VerifyingKey: cmp.Or(key.GetPublicKey(), secret)}
}
