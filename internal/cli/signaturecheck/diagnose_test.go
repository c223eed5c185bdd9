package signaturecheck_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/cli/signaturecheck"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
)

const (
	secret      = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	otherSecret = "whsec_AAAA9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	hexSecret   = "whsec_00112233445566778899aabbccddeeff"
)

var now = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

func getBuiltinProfile(name string) *profile.Profile {
	p, _ := profile.GetBuiltin(name)
	return p
}

// getProfileWithKeyEncoding simulates a sender that derives its key with another encoding than the built-in profile
// specifies.
func getProfileWithKeyEncoding(name string, encoding profile.Encoding) *profile.Profile {
	p := *getBuiltinProfile(name)
	p.Secret.Key = encoding
	return &p
}

func buildSignedRequest(t *testing.T, p *profile.Profile, secret string) signaturecheck.Request {
	key, err := p.ParseSecret(secret)
	testutil.RequireNoError(t, err)
	event := profile.NewSampleEvent()
	event.Data = []byte(`{"summary":"a<b é","rule":"r"}`)
	signed := p.RenderRequest(profile.Message{Event: event, DeliveryID: "d1", Attempt: 1, Target: "/hooks/a%20b?k=1", Now: now}, []profile.Key{key})
	r := signaturecheck.Request{Target: "/hooks/a%20b?k=1", Header: http.Header{}, Body: signed.Body}
	for name, values := range signed.Header {
		r.Header.Set(name, values[0])
	}
	return r
}

func newChecker(name string, secrets ...string) signaturecheck.Checker {
	return signaturecheck.Checker{Profile: getBuiltinProfile(name), OtherProfiles: profile.ListBuiltins(), Secrets: secrets}
}

func TestCheckRequest_ValidRequest_Verifies(t *testing.T) {
	for _, p := range profile.ListBuiltins() {
		secret := p.NewSecret()
		report := newChecker(p.Name, p.NewSecret(), secret).CheckRequest(buildSignedRequest(t, p, secret), now)
		if report.Err != nil || report.Causes != nil || report.Event.ID != profile.NewSampleEvent().ID {
			t.Errorf("profile %s: report=%+v, expected a verified event", p.Name, report)
		}
	}
}

func TestCheckRequest_InvalidRequest_ReportsCauses(t *testing.T) {
	type mutation = func(*signaturecheck.Request)
	replaceInBody := func(old, replacement string) mutation {
		return func(r *signaturecheck.Request) { r.Body = bytes.ReplaceAll(r.Body, []byte(old), []byte(replacement)) }
	}
	setTarget := func(target string) mutation { return func(r *signaturecheck.Request) { r.Target = target } }
	appendNewline := func(r *signaturecheck.Request) { r.Body = append(r.Body, '\n') }
	sortMembers := func(r *signaturecheck.Request) {
		var fields map[string]json.RawMessage
		testutil.RequireNoError(t, json.Unmarshal(r.Body, &fields))
		r.Body, _ = json.Marshal(fields)
	}
	for name, testCase := range map[string]struct {
		sender                       *profile.Profile
		receiverProfile              string // default: the sender's profile
		senderSecret, receiverSecret string
		mutate                       mutation
		clockOffset                  time.Duration
		expectedPrefixes             []string // of the causes, in order
	}{
		"late":            {clockOffset: time.Hour, expectedPrefixes: []string{"Clock skew"}},
		"early":           {clockOffset: -time.Hour, expectedPrefixes: []string{"Clock skew"}},
		"undecoded":       {sender: getProfileWithKeyEncoding("standard", profile.Verbatim), expectedPrefixes: []string{"An undecoded secret:"}},
		"decoded":         {sender: getProfileWithKeyEncoding("mosaic", profile.Base64), expectedPrefixes: []string{"A decoded secret: the sender decoded it from base64"}},
		"decoded hex":     {sender: getProfileWithKeyEncoding("mosaic", profile.Hex), senderSecret: hexSecret, receiverSecret: hexSecret, expectedPrefixes: []string{"A decoded secret: the sender decoded it from hex"}},
		"prefix lost":     {sender: getBuiltinProfile("mosaic"), receiverSecret: secret[6:], expectedPrefixes: []string{"A secret without its prefix"}},
		"prefix unsigned": {sender: getBuiltinProfile("mosaic"), senderSecret: secret[6:], expectedPrefixes: []string{"An undecoded secret without"}},
		"quoted":          {receiverSecret: `"` + secret + `"`, expectedPrefixes: []string{"A quoted secret"}},
		"newline":         {mutate: appendNewline, expectedPrefixes: []string{"An added newline"}},
		"BOM":             {mutate: replaceInBody(`{"id"`, "\uFEFF{\"id\""), expectedPrefixes: []string{"An added byte order mark"}},
		"indented":        {mutate: replaceInBody(",", ",\n  "), expectedPrefixes: []string{"A re-serialised body"}},
		"escaped":         {mutate: replaceInBody("<b é", `\u003cb \u00e9`), expectedPrefixes: []string{"A re-serialised body"}},
		"reordered":       {mutate: sortMembers, expectedPrefixes: []string{"Probably a re-serialised body", "Perhaps the wrong secret"}},
		"tampered":        {mutate: replaceInBody("a<b", "a>b"), expectedPrefixes: []string{"Perhaps the wrong secret"}},
		"wrong secret":    {receiverSecret: otherSecret, expectedPrefixes: []string{"Perhaps the wrong secret"}},
		"wrong and late":  {receiverSecret: otherSecret, clockOffset: time.Hour, expectedPrefixes: []string{"Perhaps the wrong secret"}},
		"truncated": {mutate: func(r *signaturecheck.Request) { r.Header.Set("Content-Length", "900"); r.Body = r.Body[:20] },
			expectedPrefixes: []string{"Probably a changed or re-serialised body: Content-Length is 900, but the body has 20", "Perhaps"}},
		"prefixed path": {sender: getBuiltinProfile("mosaicdeck"), mutate: setTarget("/api/v1/hooks/a%20b?k=1"), expectedPrefixes: []string{`Another path: the request was signed for "/hooks/a%20b?k=1"`}},
		"slash":         {sender: getBuiltinProfile("mosaicdeck"), mutate: setTarget("/hooks/a%20b/?k=1"), expectedPrefixes: []string{"Another path"}},
		"decoded path":  {sender: getBuiltinProfile("mosaicdeck"), mutate: setTarget("/hooks/a b?k=1"), expectedPrefixes: []string{"Another path"}},
		"stripped path": {sender: getBuiltinProfile("mosaicdeck"), expectedPrefixes: []string{"Another path"},
			mutate: func(r *signaturecheck.Request) { r.Target = "/a%20b?k=1"; r.Header.Set("X-Forwarded-Prefix", "/hooks") }},
		"unknown path":    {sender: getBuiltinProfile("mosaicdeck"), mutate: setTarget("/x"), expectedPrefixes: []string{"Perhaps another path", "Perhaps the wrong secret"}},
		"profile":         {receiverProfile: "stripe", expectedPrefixes: []string{"Another profile: the request is signed as standard,"}},
		"sibling profile": {sender: getBuiltinProfile("cloudevents"), receiverProfile: "mosaic", expectedPrefixes: []string{"Another profile: the request is signed as cloudevents,"}},
		"unusable secret": {sender: getBuiltinProfile("github"), receiverProfile: "standard", senderSecret: "plain words", receiverSecret: "plain words", expectedPrefixes: []string{"Another profile"}},
		"profile, secret": {sender: getBuiltinProfile("stripe"), receiverProfile: "standard", receiverSecret: otherSecret, expectedPrefixes: []string{"Probably another profile: the request has the headers of stripe,"}},
		"contract": {sender: getBuiltinProfile("mosaic"), mutate: func(r *signaturecheck.Request) { r.Header.Set("Mosaic-Event-Id", "x") },
			expectedPrefixes: []string{"The signature is valid, but the request violates the profile: the mosaic-event-id header"}},
		"no headers": {mutate: func(r *signaturecheck.Request) { clear(r.Header) }},
		"combined causes": {sender: getProfileWithKeyEncoding("mosaic", profile.Base64), receiverProfile: "github", mutate: appendNewline, clockOffset: time.Hour,
			expectedPrefixes: []string{"Another profile", "A decoded secret", "An added newline", "Clock skew"}},
	} {
		t.Run(name, func(t *testing.T) {
			sender := cmp.Or(testCase.sender, getBuiltinProfile("standard"))
			r := buildSignedRequest(t, sender, cmp.Or(testCase.senderSecret, secret))
			if testCase.mutate != nil {
				testCase.mutate(&r)
			}
			report := newChecker(cmp.Or(testCase.receiverProfile, sender.Name), cmp.Or(testCase.receiverSecret, secret)).CheckRequest(r, now.Add(testCase.clockOffset))
			if report.Err == nil || len(report.Causes) != len(testCase.expectedPrefixes) {
				t.Fatalf("err=%v, causes=%q; expected an error and %q", report.Err, report.Causes, testCase.expectedPrefixes)
			}
			for i, cause := range report.Causes {
				if !strings.HasPrefix(cause, testCase.expectedPrefixes[i]) || strings.Contains(cause, secret[10:]) {
					t.Errorf("cause=%q, expected prefix %q and no secret", cause, testCase.expectedPrefixes[i])
				}
			}
		})
	}
}

func TestCheckRequest_EditorAddedNewline_ReportsOnlyOtherErrors(t *testing.T) {
	r := buildSignedRequest(t, getBuiltinProfile("standard"), secret)
	r.Body, r.MayBeEdited = append(r.Body, "\r\n"...), true
	if report := newChecker("standard", secret).CheckRequest(r, now); report.Err != nil || report.Note == "" {
		t.Errorf("current timestamp: report=%+v, expected a note and no error", report)
	}
	if report := newChecker("standard", secret).CheckRequest(r, now.Add(time.Hour)); !errors.Is(report.Err, profile.ErrStale) || len(report.Causes) != 1 {
		t.Errorf("stale timestamp: report=%+v, expected ErrStale with one cause", report)
	}
}
