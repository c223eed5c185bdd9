package profile_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/fuzztest"
)

func TestParseProfiles_Extends_InheritsAndOverridesSettings(t *testing.T) {
	profiles, err := profile.ParseProfiles("c.yaml", []byte(`
eventTypes: not read
profiles:
  v3:
    extends: v2
    headers: {MOSAIC-TIMESTAMP: $timestamp, user-agent: null}
  v2:
    extends: mosaic
    body: {version: "2027-01-01", deliveryId: $deliveryId, event: $event}
    retry: {first: 1s, within: 1m}
`))
	testutil.RequireNoError(t, err)
	p := profiles["v3"]
	r := p.RenderRequest(newMessage("a", `{}`), parseKeys(t, p, secret))
	testutil.AssertEqual(t, "key", unwrapRequest(t, p, r).Key, eventID)
	testutil.AssertEqual(t, "verification error", p.VerifyRequest(canonicalizeHeader(r.Header), "", r.Body, parseKeys(t, p, secret), now), nil)
	testutil.AssertEqual(t, "recapitalized header", p.Signature.TimestampHeader, "MOSAIC-TIMESTAMP")
	testutil.AssertEqual(t, "removed header", p.OwnsHeader("User-Agent"), false)
	testutil.AssertEqual(t, "inherited timeout", p.Timeout, 10*time.Second)
	testutil.AssertEqual(t, "inherited delay count", len(p.Retry.Delays), 0)
	testutil.AssertEqual(t, "required version", p.Layout.Required[0].JSON, `"2027-01-01"`)
}

func TestParseProfiles_InvalidDefinition_ReportsErrorWithLine(t *testing.T) {
	for definition, expected := range map[string]string{
		`{}`:                                   "signature.header is missing",
		`{extends: p}`:                         "extends itself",
		`{extends: Mosaic}`:                    `no profile is named "Mosaic"`,
		`{extends: mosaic, timeout: 0s}`:       "out of range: use 1ms to 5m",
		`{extends: mosaic, feedAlias: "/{a}"}`: "is not a path",
		`{extends: mosaic, deliveryId: new}`:   "use stable or perAttempt",

		`{extends: standard, event: [1]}`:                      "expected a mapping of fields",
		`{extends: standard, event: {a: $ID}}`:                 "$ID is not a variable here",
		`{extends: standard, event: {a: $attempt}}`:            "$attempt is not a variable here",
		`{extends: standard, event: {a: "${id"}}`:              "$ is not a variable here",
		`{extends: standard, event: {a: "${id.x}"}}`:           "${id.x} is not a variable here",
		`{extends: standard, event: {$spread: $data.a}}`:       "only the event's data can be spread",
		`{extends: standard, event: {novelty: 1}}`:             "novelty is reserved",
		`{extends: standard, body: {a: [$event]}}`:             "body must be $event, or a mapping",
		`{extends: standard, body: {a: $event, b: "=$event"}}`: "cannot be interpolated into a string",

		`{extends: standard, headers: {"a b": c}}`:             "not a header name",
		`{extends: standard, headers: {Host: a}}`:              "reserved for the HTTP transport",
		`{extends: standard, headers: {A: "b\r\nC: d"}}`:       "printable ASCII",
		`{extends: standard, headers: {a: b, A: c}}`:           "set twice",
		`{extends: standard, headers: {A: $data}}`:             "cannot contain all of $data",
		`{extends: standard, headers: {Webhook-Signature: a}}`: "is signature.header",
		`{extends: standard, headers: {webhook-id: null}}`:     "$id is signed, but is not sent to the receiver",

		`{extends: standard, signature: {signed: $id}}`:       "must contain $body or $bodySha256",
		`{extends: standard, signature: {algorithm: md5}}`:    `"md5" is not allowed here`,
		`{extends: standard, signature: {separator: ","}}`:    "could occur inside a prefix",
		`{extends: stripe, signature: {prefix: t=v}}`:         "are ambiguous",
		`{extends: mosaic, signature: {timestampPrefix: t=}}`: "requires signature.separator",
		`{extends: mosaic, signature: {algorithm: ed25519}}`:  "ed25519 requires secret.key",
		`{extends: mosaic, rotation: {overlap: 1h}}`:          "rotation.overlap requires multiple signatures",

		`{extends: mosaic, retry: {jitter: 0.1}}`:                     "retry replaces the whole policy",
		`{extends: mosaic, retry: {first: 1s}}`:                       "first and within",
		`{extends: mosaic, retry: {delays: [1s], first: 1s}}`:         "either delays, or first",
		`{extends: mosaic, retry: {delays: [-1s]}}`:                   "out of range",
		`{extends: mosaic, retry: {delays: [], jitter: .nan}}`:        "a number from 0 to 1",
		`{extends: mosaic, retry: {first: 2s, max: 1s, within: 1h}}`:  "shorter than retry.first",
		`{extends: mosaic, test: {mark: {a: $id}}}`:                   "each field of test.mark must have a literal",
		`{extends: mosaic, test: {mark: {object: event}}}`:            "each would be classified as a test",
		`{extends: mosaic, test: {data: {}, event: {}}}`:              "remove either",
		`{extends: mosaic, receiver: {match: [x]}}`:                   "not in headers",
		`{extends: mosaic, receiver: {match: [mosaic-timestamp]}}`:    "also a field of the body",
		`{extends: mosaic, receiver: {require: [data.id]}}`:           "not a literal field",
		`{extends: mosaic, receiver: {require: [data.object]}}`:       "a test delivery would be rejected",
		`{extends: mosaic, test: {event: {object: webhook_test}}}`:    "a test delivery would be rejected",
		`{extends: standard, test: {event: {ping: true}}}`:            "could not distinguish a test",
		`{extends: standard, receiver: {deduplicate: [id, missing]}}`: "names missing",
	} {
		_, err := profile.ParseProfiles("c.yaml", []byte("profiles:\n  p: "+definition))
		if err == nil || !strings.HasPrefix(err.Error(), "c.yaml:2: ") || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: err=%v, expected %q at c.yaml:2", definition, err, expected)
		}
	}
}

// For every profile that parses, a rendered request must verify and unwrap.
func FuzzParseProfiles(f *testing.F) {
	example, err := os.ReadFile("../../../examples/catalog/catalog.yaml")
	testutil.RequireNoError(f, err)
	seeds := []string{string(example),
		"profiles:\n  a: {extends: standard-ed25519, secret: {key: hex}, event: $data}\n  b:\n    extends: a\n    headers: {X: \" $data.a \"}\n",
		"profiles:\n  a:\n    extends: mosaic\n    timeout: 2s\n    retry: {delays: [1s, 1m]}\n    body: {version: \"1\", deliveryId: $deliveryId, data: $event}\n"}
	fuzztest.RunWithMutations(f, 3000, seeds, func(t *testing.T, source string) {
		profiles, _ := profile.ParseProfiles("c.yaml", []byte(source))
		for _, p := range profiles {
			sample := p.BuildSample(profile.NewSampleEvent())
			testutil.AssertEqual(t, "verification error", p.VerifyRequest(canonicalizeHeader(sample.Header), sample.Target, sample.Body, parseKeys(t, p, sample.VerifyingKey), sample.Time), nil)
			unwrapRequest(t, p, sample.Request)
		}
	})
}
