package profile_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/fuzztest"
)

func assertErrorIs(t *testing.T, label string, actual, expected error) {
	t.Helper()
	if !errors.Is(actual, expected) {
		t.Errorf("%s: err=%v, expected %v", label, actual, expected)
	}
}

func runForEachBuiltin(t *testing.T, test func(*testing.T, *profile.Profile, []profile.Key)) {
	for _, p := range profile.ListBuiltins() {
		t.Run(p.Name, func(t *testing.T) { test(t, p, parseKeys(t, p, p.NewSecret())) })
	}
}

func TestVerifyRequest_EachBuiltin_AcceptsOnlyMatchingSignature(t *testing.T) {
	runForEachBuiltin(t, func(t *testing.T, p *profile.Profile, signingKeys []profile.Key) {
		r := p.RenderRequest(newMessage("a.b", `{"n":1}`), signingKeys)
		header, otherKeys := canonicalizeHeader(r.Header), parseKeys(t, p, p.NewSecret())
		assertErrorIs(t, "as sent", p.VerifyRequest(r.Header, target, r.Body, signingKeys, now), nil)
		assertErrorIs(t, "second key", p.VerifyRequest(header, target, r.Body, append(otherKeys, signingKeys...), now), nil)
		assertErrorIs(t, "different key", p.VerifyRequest(header, target, r.Body, otherKeys, now), profile.ErrSignature)
		assertErrorIs(t, "no key", p.VerifyRequest(header, target, r.Body, nil, now), profile.ErrSignature)
		assertErrorIs(t, "added newline", p.VerifyRequest(header, target, append(r.Body, '\n'), signingKeys, now), profile.ErrSignature)
		assertErrorIs(t, "no headers", p.VerifyRequest(nil, target, r.Body, signingKeys, now), profile.ErrMalformed)

		unsigned := p.RenderRequest(newMessage("a.b", `{}`), []profile.Key{{}})
		if p.VerifyRequest(unsigned.Header, target, unsigned.Body, []profile.Key{{}}, now) == nil {
			t.Error("a zero Key verified an empty signature, expected an error")
		}
		signatureHeader := header.Get(p.Signature.Header)
		for length := range len(signatureHeader) {
			header.Set(p.Signature.Header, signatureHeader[:length])
			if p.VerifyRequest(header, target, r.Body, signingKeys, now) == nil {
				t.Errorf("truncated signature header %q verified, expected an error", signatureHeader[:length])
			}
		}
	})
}

func TestVerifyRequest_ClockSkew_EnforcesToleranceInBothDirections(t *testing.T) {
	runForEachBuiltin(t, func(t *testing.T, p *profile.Profile, signingKeys []profile.Key) {
		r := p.RenderRequest(newMessage("a.b", `{}`), signingKeys)
		for _, skew := range []time.Duration{-301 * time.Second, -300 * time.Second, 300 * time.Second, 301 * time.Second} {
			var expected error
			if skew.Abs() > 5*time.Minute && p.Name != "github" && p.Name != "shopify" {
				expected = profile.ErrStale
			}
			assertErrorIs(t, skew.String(), p.VerifyRequest(r.Header, target, r.Body, signingKeys, now.Add(skew)), expected)
		}
		assertErrorIs(t, "custom tolerance", p.VerifyRequestWithTolerance(r.Header, target, r.Body, signingKeys, now.Add(time.Hour), time.Hour), nil)
	})
}

func TestVerifyRequest_ModifiedSignedValue_Fails(t *testing.T) {
	for name, change := range map[string]struct{ header, value string }{
		"standard": {"webhook-id", "other"},
		"svix":     {"svix-timestamp", "1774094401"},
		"mosaic":   {"mosaic-timestamp", "01774094400"},
	} {
		p := getBuiltin(t, name)
		r := p.RenderRequest(newMessage("a", `{}`), parseKeys(t, p, secret))
		r.Header[change.header] = []string{change.value}
		assertErrorIs(t, name, p.VerifyRequest(r.Header, target, r.Body, parseKeys(t, p, secret), now), profile.ErrSignature)
		delete(r.Header, change.header)
		assertErrorIs(t, name, p.VerifyRequest(r.Header, target, r.Body, parseKeys(t, p, secret), now), profile.ErrMalformed)
	}
	p := getBuiltin(t, "mosaicdeck")
	r := p.RenderRequest(newMessage("a", `{}`), parseKeys(t, p, secret))
	assertErrorIs(t, "different query", p.VerifyRequest(r.Header, "/hooks", r.Body, parseKeys(t, p, secret), now), profile.ErrSignature)
}

func TestVerifyRequest_SignatureHeaderVariants_ReturnExpectedError(t *testing.T) {
	p := getBuiltin(t, "foreshock")
	validSignature := "v1=" + computeHexHMAC(secret, "1774094400.{}")
	for value, expected := range map[string]error{
		validSignature + ", t=1774094400":                       nil,
		"t=1774094400,v0=ab,v1=zz,v1=00,," + validSignature:     nil,
		"t=1774094400,v0" + validSignature[2:]:                  profile.ErrSignature,
		"t=1774094400,v1=":                                      profile.ErrSignature,
		validSignature:                                          profile.ErrMalformed,
		"t=-1," + validSignature:                                profile.ErrMalformed,
		"t=1774094400.5," + validSignature:                      profile.ErrMalformed,
		"t=99999999999999999999," + validSignature:              profile.ErrMalformed,
		"t=1,t=1774094400," + validSignature:                    profile.ErrMalformed,
		"t=1774094400" + strings.Repeat(","+validSignature, 33): profile.ErrMalformed,
		"t=1774094400000," + validSignature:                     profile.ErrStale,
	} {
		assertErrorIs(t, value, p.VerifyRequest(http.Header{"Foreshock-Signature": {value}}, "", []byte("{}"), parseKeys(t, p, secret), now), expected)
	}
}

func TestVerifyRequest_RotationOverlap_AcceptsEitherKey(t *testing.T) {
	for _, name := range []string{"standard", "standard-ed25519", "stripe", "foreshock"} {
		p := getBuiltin(t, name)
		bothKeys := parseKeys(t, p, p.NewSecret(), p.NewSecret())
		r := p.RenderRequest(newMessage("a", `{}`), bothKeys)
		assertErrorIs(t, name, errors.Join(p.VerifyRequest(r.Header, target, r.Body, bothKeys[:1], now), p.VerifyRequest(r.Header, target, r.Body, bothKeys[1:], now)), nil)
	}
}

func unwrapRequest(t *testing.T, p *profile.Profile, r profile.Request) profile.ReceivedEvent {
	t.Helper()
	return testutil.RequireValue(p.UnwrapEvent(canonicalizeHeader(r.Header), r.Body))(t)
}

func TestUnwrapEvent_EachBuiltin_EqualsFeedEvent(t *testing.T) {
	runForEachBuiltin(t, func(t *testing.T, p *profile.Profile, signingKeys []profile.Key) {
		m := newMessage("a.b", `{"rule": 1}`)
		sent := p.RenderRequest(m, signingKeys)
		webhookEvent := unwrapRequest(t, p, sent)
		testutil.AssertEqual(t, "id", webhookEvent.ID, eventID)
		testutil.AssertEqual(t, "delivery id", webhookEvent.DeliveryID, p.GetRequestID(deliveryID, now))
		feedEvent, err := p.ReadEvent(p.AppendPublicEvent(nil, m.Event))
		webhookEvent.DeliveryID, webhookEvent.Attempt = "", 0
		if p.HasDataBody() { // only the feed has the type and the time
			webhookEvent.Event, webhookEvent.Type, webhookEvent.OccurredAt = feedEvent.Event, "a.b", occurredAt.UTC()
		}
		if err != nil || webhookEvent.Key == "" || webhookEvent.IsTest || !reflect.DeepEqual(webhookEvent, feedEvent) {
			t.Errorf("expected equal non-test events with a key\nwebhook=%+v\nfeed=%+v\nerr=%v", webhookEvent, feedEvent, err)
		}

		m.Event = profile.Event{Tenant: "acme", OccurredAt: occurredAt}
		forwarded, err := p.RenderForwardedRequest(feedEvent.Event, m, signingKeys)
		if err != nil || !reflect.DeepEqual(forwarded, sent) {
			t.Errorf("forwarded request=%s, err=%v\nexpected %s", forwarded, err, sent)
		}
		if p.HasDataBody() {
			m.Event.ID = eventID
		}
		if signed := p.SignBody(sent.Body, m, signingKeys); !reflect.DeepEqual(signed, sent) {
			t.Errorf("signed request=%s\nexpected %s", signed, sent)
		}
	})
}

func TestUnwrapEvent_RenderedRequest_ReturnsSentFields(t *testing.T) {
	m := newMessage("a.b", `{"n": 1}`)
	m.Attempt = 2
	for name, expected := range map[string]string{
		"standard":  `a.b 1774094340 0 {"n": 1}`,
		"stripe":    `a.b 1774094340 0 {"n": 1}`,
		"foreshock": `a.b 1774094340 2 {"event_id":"` + eventID + `","event_type":"a.b","occurred_at":"2026-03-21T11:59:00Z","n": 1}`,
	} {
		p := getBuiltin(t, name)
		r := unwrapRequest(t, p, p.RenderRequest(m, nil))
		testutil.AssertEqual(t, name, fmt.Sprintf("%s %d %d %s", r.Type, r.OccurredAt.Unix(), r.Attempt, r.Data), expected)
		testutil.AssertEqual(t, "key", r.Key, eventID)
	}
}

func TestUnwrapEvent_TestDelivery_IsClassifiedAsTest(t *testing.T) {
	runForEachBuiltin(t, func(t *testing.T, p *profile.Profile, signingKeys []profile.Key) {
		defaultTest := unwrapRequest(t, p, p.RenderRequest(newDefaultTestMessage(), signingKeys))
		example := newMessage("a.b", `{"state":"firing","webhook_test":false}`)
		example.IsTest = true
		if !defaultTest.IsTest || defaultTest.Type != p.GetTestType() || !unwrapRequest(t, p, p.RenderRequest(example, signingKeys)).IsTest {
			t.Errorf("the default test or an example test is not classified as a test: default test=%+v", defaultTest)
		}
	})
}

func TestUnwrapEvent_NoEventID_DerivesKeyFromFieldsOrDigest(t *testing.T) {
	computeKey := func(p *profile.Profile, data string, offset time.Duration) string {
		m := newMessage("a", data)
		m.Event.ConditionID, m.Event.OccurredAt = "ae_1", occurredAt.Add(offset)
		return unwrapRequest(t, p, p.RenderRequest(m, nil)).Key
	}
	p := getBuiltin(t, "mosaicdeck")
	testutil.AssertEqual(t, "firing", computeKey(p, `{"state":"firing"}`, 0), `["ae_1","firing","2026-03-21T11:59:00.000Z"]`)
	testutil.AssertEqual(t, "reminder", computeKey(p, `{"state":"firing"}`, 6*time.Hour), `["ae_1","firing","2026-03-21T17:59:00.000Z"]`)
	testutil.AssertEqual(t, "resolved", computeKey(p, `{"state":"resolved"}`, 0), `["ae_1","resolved","2026-03-21T11:59:00.000Z"]`)

	dataOnlyProfile := parseProfile(t, `{extends: github, event: $data}`)
	if computeKey(dataOnlyProfile, `{"n":1}`, 0) == computeKey(dataOnlyProfile, `{"n":2}`, 0) || computeKey(dataOnlyProfile, `{"n":1}`, 0) != computeKey(dataOnlyProfile, `{"n":1}`, time.Hour) {
		t.Error("expected the key of an event with no id to depend only on its bytes")
	}
}

func TestUnwrapEvent_ModifiedMosaicBody_ReturnsErrMalformed(t *testing.T) {
	p := getBuiltin(t, "mosaic")
	r := p.RenderRequest(newMessage("a", `{}`), nil)
	for _, edit := range []struct{ original, replacement, expectedError string }{
		{eventID, "other", "mosaic-event-id header does not equal data.id"},
		{deliveryID, "other", "mosaic-delivery-id header does not equal deliveryId"},
		{"2026-09-28", "2027-01-01", `version in the body is not "2026-09-28"`},
		{`"data":{`, `"data":1,"other":{`, "data in the body is not an object"},
		{`"object":"event"`, `"id":"other"`, "unique names"},
		{`}}`, `}}{}`, "not one JSON object"},
	} {
		_, err := p.UnwrapEvent(r.Header, bytes.Replace(r.Body, []byte(edit.original), []byte(edit.replacement), 1))
		if !errors.Is(err, profile.ErrMalformed) || !strings.Contains(err.Error(), edit.expectedError) {
			t.Errorf("err=%v, expected ErrMalformed with %q", err, edit.expectedError)
		}
	}
}

func FuzzVerifyRequest(f *testing.F) {
	var seeds, bodies []string // some samples share a key, so any sample's body may verify
	samples, verifyingKeys := map[*profile.Profile]profile.Sample{}, map[*profile.Profile][]profile.Key{}
	for _, p := range profile.ListBuiltins() {
		s := p.BuildSample(profile.NewSampleEvent())
		samples[p], verifyingKeys[p] = s, parseKeys(f, p, s.VerifyingKey)
		bodies = append(bodies, string(s.Body))
		seeds = append(seeds, fuzztest.FormatHeader(s.Header)+"\n"+string(s.Body))
	}
	fuzztest.RunWithMutations(f, 3000, seeds, func(t *testing.T, request string) {
		headers, body, _ := strings.Cut(request, "\n\n")
		header := fuzztest.ParseHeader(headers)
		for p, s := range samples {
			switch err := p.VerifyRequest(header, s.Target, []byte(body), verifyingKeys[p], s.Time); {
			case err == nil:
				unverified, _ := p.ParseSignatureHeaders(header)
				if !slices.Contains(bodies, body) || p.Signature.SignsTimestamp() && unverified.Time.Unix() != s.Time.Unix() {
					t.Errorf("profile=%s: verified a body or timestamp that was not signed", p.Name)
				}
			case !errors.Is(err, profile.ErrSignature) && !errors.Is(err, profile.ErrStale):
				assertErrorIs(t, p.Name, err, profile.ErrMalformed)
			}
			if _, err := p.UnwrapEvent(header, []byte(body)); err != nil {
				assertErrorIs(t, p.Name, err, profile.ErrMalformed)
			}
		}
	})
}

func BenchmarkVerifyRequest(b *testing.B) {
	for _, kilobytes := range []int{1, 64} {
		b.Run(fmt.Sprintf("%dKB", kilobytes), func(b *testing.B) {
			p := getBuiltin(b, "standard")
			signingKeys := parseKeys(b, p, secret)
			r := p.RenderRequest(newMessage("a.b", buildPayload(kilobytes<<10)), signingKeys)
			header := canonicalizeHeader(r.Header)
			b.ReportAllocs()
			for b.Loop() {
				if err := p.VerifyRequest(header, target, r.Body, signingKeys, now); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
