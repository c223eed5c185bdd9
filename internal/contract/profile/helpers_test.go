package profile_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
)

const (
	eventID    = "55555555-5555-4555-8555-555555555555"
	deliveryID = "77777777-7777-4777-8777-777777777777"
	target     = "/hooks?team=a%20b"
	// Both secrets are valid as text and as base64.
	secret         = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	previousSecret = "whsec_plJ3nmyCDGBKInavdOK15jsl"
)

var (
	occurredAt = time.Date(2026, time.March, 21, 11, 59, 0, 0, time.UTC).In(time.FixedZone("east", 7200))
	now        = time.Unix(1774094400, 0) // one minute after occurredAt
)

func getBuiltin(t testing.TB, name string) *profile.Profile {
	t.Helper()
	p, ok := profile.GetBuiltin(name)
	if !ok {
		t.Fatalf("no built-in profile %q", name)
	}
	return p
}

// parseProfile parses a profile definition in YAML flow style.
func parseProfile(t testing.TB, definition string) *profile.Profile {
	t.Helper()
	return testutil.RequireValue(profile.ParseProfiles("c.yaml", []byte("profiles:\n  p: "+definition)))(t)["p"]
}

func parseKeys(t testing.TB, p *profile.Profile, secrets ...string) []profile.Key {
	t.Helper()
	var parsed []profile.Key
	for _, s := range secrets {
		parsed = append(parsed, testutil.RequireValue(p.ParseVerifyingKey(s))(t))
	}
	return parsed
}

func newMessage(eventType, data string) profile.Message {
	return profile.Message{
		Event:      profile.Event{ID: eventID, Type: eventType, Tenant: "acme", OccurredAt: occurredAt, Data: []byte(data)},
		DeliveryID: deliveryID, DestinationID: "dest", Attempt: 1, Target: target, Now: now,
	}
}

func newDefaultTestMessage() profile.Message {
	m := newMessage("", "")
	m.IsTest, m.Event = true, profile.Event{OccurredAt: now}
	return m
}

// canonicalizeHeader canonicalizes header names as net/http's server does.
func canonicalizeHeader(sent http.Header) http.Header {
	header := http.Header{}
	for name, values := range sent {
		header.Set(name, values[0])
	}
	return header
}

func computeHexHMAC(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

func assertHeaders(t *testing.T, actual http.Header, expected map[string]string) {
	t.Helper()
	if !maps.EqualFunc(actual, expected, func(values []string, value string) bool { return len(values) == 1 && values[0] == value }) {
		t.Errorf("headers:\n  actual: %v\nexpected: %v", actual, expected)
	}
}
