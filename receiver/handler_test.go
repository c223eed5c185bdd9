package receiver_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/fuzztest"
	"github.com/tidings/tidings/receiver"
)

func runOnEachProfile(t *testing.T, test func(*testing.T, sender, *receiver.Receiver)) {
	for _, p := range profile.ListBuiltins() {
		t.Run(p.Name, func(t *testing.T) {
			s := newSenderForProfile(t, p)
			test(t, s, s.newReceiver(t, receiver.Config{}))
		})
	}
}

func TestReadEvent_FeedCopyOfWebhook_ReturnsEqualEvent(t *testing.T) {
	runOnEachProfile(t, func(t *testing.T, s sender, r *receiver.Receiver) {
		m := newMessage()
		webhookEvent := assertResponse(t, r, s.newRequest(m), 204)
		feedEvent, err := r.ReadEvent(s.AppendPublicEvent(nil, m.Event))
		testutil.RequireNoError(t, err)
		webhookEvent.Delivery = receiver.Delivery{}
		if s.HasDataBody() { // only the feed has the type and the time
			webhookEvent.JSON, webhookEvent.Type, webhookEvent.OccurredAt = feedEvent.JSON, m.Event.Type, m.Event.OccurredAt
		}
		if !reflect.DeepEqual(webhookEvent, feedEvent) {
			t.Errorf("events differ:\nwebhook: %+v\n   feed: %+v", webhookEvent, feedEvent)
		}
		summary := testutil.RequireValue(rawjson.ParseObject(m.Event.Data))(t).GetValue("summary")
		if len(summary) == 0 || webhookEvent.ID != m.Event.ID || webhookEvent.Test || !bytes.Contains(webhookEvent.Data, append([]byte(`"summary":`), summary...)) {
			t.Errorf("event = %+v, expected the id and data of the sample event and Test=false", webhookEvent)
		}
	})
}

func TestHandler_TestDelivery_SetsTestAndSkipsValidation(t *testing.T) {
	runOnEachProfile(t, func(t *testing.T, s sender, _ *receiver.Receiver) {
		r := s.newReceiver(t, receiver.Config{Validate: func(receiver.Event) error { return errors.New("rejected") }})
		m := newMessage()
		assertResponse(t, r, s.newRequest(m), 400)
		m.IsTest = true
		example := assertResponse(t, r, s.newRequest(m), 204)
		m.Event.Data = nil
		if profileEvent := assertResponse(t, r, s.newRequest(m), 204); !profileEvent.Test || !example.Test {
			t.Errorf("Test = %t for the profile's test event and %t for an example event, expected true", profileEvent.Test, example.Test)
		}
	})
}

func TestHandler_InvalidSignature_RejectsRequest(t *testing.T) {
	runOnEachProfile(t, func(t *testing.T, s sender, r *receiver.Receiver) {
		assertResponse(t, r, newSenderForProfile(t, s.Profile).newRequest(newMessage()), 401)

		signed := s.RenderRequest(newMessage(), s.keys)
		signed.Body = append(signed.Body, '\n')
		assertResponse(t, r, newHTTPRequest(newMessage().Target, signed), 401)

		signature := signed.Header[s.Signature.Header][0]
		for length := range len(signature) {
			req := s.newRequest(newMessage())
			req.Header.Set(s.Signature.Header, signature[:length])
			if _, err := r.Verify(req); err == nil {
				t.Errorf("truncated signature %q was accepted", signature[:length])
			}
		}
		req := s.newRequest(newMessage())
		req.Header.Del(s.Signature.Header)
		assertResponse(t, r, req, 400)
	})
}

func TestHandler_ClockSkew_EnforcesToleranceInBothDirections(t *testing.T) {
	s := newSender(t, "foreshock")
	for _, c := range []struct {
		tolerance, skew, expectedStatus int
	}{{0, 300, 204}, {0, -300, 204}, {0, 301, 400}, {0, -301, 400}, {10, 10, 204}, {10, -11, 400}} {
		m := newMessage()
		m.Now = fixedTime.Add(time.Duration(c.skew) * time.Second)
		assertResponse(t, s.newReceiver(t, receiver.Config{Tolerance: time.Duration(c.tolerance) * time.Second}), s.newRequest(m), c.expectedStatus)
	}
}

func TestSetSecrets_Rotation_AcceptsOnlyConfiguredSecrets(t *testing.T) {
	previous, current := newSender(t, "foreshock"), newSender(t, "foreshock")
	bothKeysSender := current
	bothKeysSender.keys = slices.Concat(current.keys, previous.keys)
	r := previous.newReceiver(t, receiver.Config{})
	assertResponse(t, r, bothKeysSender.newRequest(newMessage()), 204)
	assertResponse(t, r, current.newRequest(newMessage()), 401)

	testutil.RequireNoError(t, r.SetSecrets(previous.verifyingSecret, "\ufeff"+current.verifyingSecret+"\r\n\r\n"))
	assertResponse(t, r, previous.newRequest(newMessage()), 204)
	assertResponse(t, r, current.newRequest(newMessage()), 204)

	testutil.RequireNoError(t, r.SetSecrets(current.verifyingSecret))
	if r.SetSecrets(previous.verifyingSecret, "") == nil {
		t.Error("SetSecrets accepted an empty secret, expected an error")
	}
	assertResponse(t, r, previous.newRequest(newMessage()), 401)
	assertResponse(t, r, current.newRequest(newMessage()), 204)
}

func TestHandler_UnverifiedBody_IsNotValidatedLoggedOrEchoed(t *testing.T) {
	s := newSender(t, "foreshock")
	var observed bytes.Buffer
	r := s.newReceiver(t, receiver.Config{
		Logger:   slog.New(slog.NewTextHandler(&observed, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Validate: func(e receiver.Event) error { observed.Write(e.JSON); return nil },
	})
	for _, body := range []string{`{"event_id":"CANARY"}`, `CANARY is not JSON`} {
		forged := s.SignBody([]byte(body), newMessage(), newSender(t, "foreshock").keys)
		w := httptest.NewRecorder()
		r.Handler(nil).ServeHTTP(w, newHTTPRequest("/", forged))
		if w.Code != 401 || observed.Len() > 0 || strings.Contains(w.Body.String(), "CANARY") {
			t.Errorf("response = %d %q, logged or validated = %q; expected 401 and no trace of the body", w.Code, w.Body, &observed)
		}
	}
}

func TestHandler_SignedRequestViolatesMosaicProfile_Returns400(t *testing.T) {
	s := newSender(t, "mosaic")
	r := s.newReceiver(t, receiver.Config{})
	for _, header := range []string{"mosaic-event-id", "mosaic-delivery-id"} {
		req := s.newRequest(newMessage())
		req.Header.Set(header, "another")
		assertResponse(t, r, req, 400)
	}
	validBody := s.RenderRequest(newMessage(), s.keys).Body
	for _, body := range [][]byte{bytes.Replace(validBody, []byte("2026-09-28"), []byte("2027-01-01"), 1), validBody[1:], nil} {
		assertResponse(t, r, newHTTPRequest("/", s.SignBody(body, newMessage(), s.keys)), 400)
	}
	if e := assertResponse(t, r, newHTTPRequest("/", s.SignBody(validBody, newMessage(), s.keys)), 204); e.Delivery.ID != "delivery-1" {
		t.Errorf("Delivery = %+v, expected ID delivery-1", e.Delivery)
	}
}

func TestHandler_BodyWithoutID_UsesSignedHeaderID(t *testing.T) {
	s := newSender(t, "standard")
	signed := s.SignBody([]byte(`{"type":"order.created","data":{}}`), newMessage(), s.keys)
	if e := assertResponse(t, s.newReceiver(t, receiver.Config{}), newHTTPRequest("/", signed), 204); e.Key != newMessage().Event.ID {
		t.Errorf("Key = %q, expected the id in the signed header", e.Key)
	}
}

type infiniteReader struct{ bytesRead int }

func (e *infiniteReader) Read(p []byte) (int, error) { e.bytesRead += len(p); return len(p), nil }

func TestHandler_BodyExceedsMaxBody_Returns413(t *testing.T) {
	s := newSender(t, "standard")
	size := int64(len(s.RenderRequest(newMessage(), s.keys).Body))
	assertResponse(t, s.newReceiver(t, receiver.Config{MaxBody: size}), s.newRequest(newMessage()), 204)
	r := s.newReceiver(t, receiver.Config{MaxBody: size - 1})
	assertResponse(t, r, s.newRequest(newMessage()), 413)

	body, req := &infiniteReader{}, s.newRequest(newMessage())
	req.Body, req.ContentLength = io.NopCloser(body), -1
	assertResponse(t, r, req, 413)
	if int64(body.bytesRead) > size {
		t.Errorf("read %d bytes with MaxBody=%d", body.bytesRead, size-1)
	}
}

func TestHandler_Misconfigured_ReportsCause(t *testing.T) {
	s := newSender(t, "standard")
	r := s.newReceiver(t, receiver.Config{})
	assertResponse(t, r, httptest.NewRequest(http.MethodGet, "/", nil), 405)

	req := s.newRequest(newMessage())
	_, _ = io.Copy(io.Discard, req.Body)
	if _, err := r.Verify(req); !errors.Is(err, receiver.ErrMalformed) || !strings.Contains(err.Error(), "middleware") {
		t.Errorf("error for a consumed body = %v, expected ErrMalformed that mentions middleware", err)
	}
	feedOnly, err := receiver.New(receiver.Config{FeedOnly: true, Now: func() time.Time { return fixedTime }})
	testutil.RequireNoError(t, err)
	assertResponse(t, feedOnly, s.newRequest(newMessage()), 401)
}

func TestHandler_AcceptFails_Returns500AndOnlyLogsError(t *testing.T) {
	s := newSender(t, "standard")
	var log bytes.Buffer
	w := httptest.NewRecorder()
	s.newReceiver(t, receiver.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}).
		Handler(func(context.Context, receiver.Event) error { return errors.New("CANARY") }).ServeHTTP(w, s.newRequest(newMessage()))
	if w.Code != 500 || strings.Contains(w.Body.String(), "CANARY") || !strings.Contains(log.String(), "CANARY") {
		t.Errorf("response = %d %q, log = %q; expected 500, and the error only in the log", w.Code, w.Body, &log)
	}
}

func TestHandler_PathPrefixStripped_VerifiesSignedPath(t *testing.T) {
	s := newSender(t, "mosaicdeck")
	accept := func(context.Context, receiver.Event) error { return nil }
	newProxiedHandler := func(prefix string) http.Handler {
		app := httptest.NewServer(s.newReceiver(t, receiver.Config{PathPrefix: prefix}).Handler(accept))
		t.Cleanup(app.Close)
		appURL, _ := url.Parse(app.URL)
		return http.StripPrefix("/hooks", httputil.NewSingleHostReverseProxy(appURL))
	}
	for name, c := range map[string]struct {
		handler        http.Handler
		expectedStatus int
	}{
		"in process":              {http.StripPrefix("/hooks", s.newReceiver(t, receiver.Config{}).Handler(accept)), 204},
		"proxy":                   {newProxiedHandler("/hooks/"), 204},
		"proxy, no PathPrefix":    {newProxiedHandler(""), 401},
		"proxy, wrong PathPrefix": {newProxiedHandler("/other"), 401},
	} {
		for _, target := range []string{"/hooks/a%2Fb?x=%20&y", "/hooks", "/hooks/", "/hooks?x=1"} {
			m, w := newMessage(), httptest.NewRecorder()
			m.Target = target
			c.handler.ServeHTTP(w, s.newRequest(m))
			if w.Code != c.expectedStatus {
				t.Errorf("%s, %s: status = %d, expected %d", name, target, w.Code, c.expectedStatus)
			}
		}
	}
}

func TestNew_CatalogProfile_VerifiesRequest(t *testing.T) {
	catalog := []byte("\ufeffprofiles:\r\n  acme:\r\n    extends: stripe\r\n\r\n    signature: {header: Acme-Signature}\r\n")
	customProfiles, err := profile.ParseProfiles("catalog.yaml", catalog)
	testutil.RequireNoError(t, err)
	s := newSenderForProfile(t, customProfiles["acme"])
	req := s.newRequest(newMessage())
	if req.Header.Get("Acme-Signature") == "" {
		t.Fatal("the request has no Acme-Signature header")
	}
	assertResponse(t, s.newReceiver(t, receiver.Config{Catalog: catalog}), req, 204)
}

func TestNew_InvalidConfig_ReturnsDescriptiveError(t *testing.T) {
	validSecrets := []string{newSender(t, "standard").verifyingSecret}
	for expected, c := range map[string]receiver.Config{
		"no secret":                          {},
		"secret 2 of 2: the secret is empty": {Secrets: append(validSecrets[:1:1], "\n")},
		"base64":                             {Secrets: []string{"whsec_CANARY!"}},
		"foreshock, github":                  {Secrets: validSecrets, Profile: "Standard"},
		"Catalog:2":                          {Secrets: validSecrets, Profile: "a", Catalog: []byte("profiles:\n  a: {extends: b}")},
		"set Profile":                        {Secrets: validSecrets, Catalog: []byte("profiles:\n  a: {extends: stripe}")},
		"negative":                           {Secrets: validSecrets, Tolerance: -1},
		"PathPrefix":                         {Secrets: validSecrets, PathPrefix: "hooks"},
		"not both":                           {Secrets: validSecrets, FeedOnly: true},
	} {
		if _, err := receiver.New(c); err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("error = %v, expected it to contain %q", err, expected)
		}
	}
}

// No header values may cause an unsigned body to be accepted.
func FuzzHeaders(f *testing.F) {
	type signedSample struct {
		profile.Sample
		receiver *receiver.Receiver
		event    receiver.Event
	}
	var seeds []string
	samples := map[string]signedSample{}
	for _, p := range profile.ListBuiltins() {
		s := p.BuildSample(profile.NewSampleEvent())
		r, err := receiver.New(receiver.Config{Profile: p.Name, Secrets: []string{s.VerifyingKey}, Now: func() time.Time { return s.Time }})
		testutil.RequireNoError(f, err)
		event, err := r.Verify(newHTTPRequest(s.Target, s.Request))
		testutil.RequireNoError(f, err)
		samples[p.Name], seeds = signedSample{s, r, event}, append(seeds, fuzztest.FormatHeader(s.Header))
	}
	fuzztest.RunWithMutations(f, 3000, seeds, func(t *testing.T, headers string) {
		header := fuzztest.ParseHeader(headers)
		for name, s := range samples {
			verifyBody := func(body string) (receiver.Event, error) {
				return s.receiver.Verify(&http.Request{Method: http.MethodPost, RequestURI: s.Target, Header: header, Body: io.NopCloser(strings.NewReader(body))})
			}
			if _, err := verifyBody(string(s.Body) + " "); err == nil {
				t.Errorf("%s accepted an unsigned body", name)
			}
			if e, err := verifyBody(string(s.Body)); err == nil && (e.Key != s.event.Key || e.Type != s.event.Type || e.Test != s.event.Test) {
				t.Errorf("profile %s: changing only the headers changed the event to Type=%s Key=%s", name, e.Type, e.Key)
			}
		}
	})
}

func BenchmarkHandler(b *testing.B) {
	for _, name := range []string{"standard", "mosaic"} {
		for _, size := range []int{1 << 10, 64 << 10} {
			b.Run(fmt.Sprintf("%s/%dKB", name, size>>10), func(b *testing.B) {
				s, m := newSender(b, name), newMessage()
				m.Event.Data = []byte(`{"items":[` + strings.Repeat(`{"sku":"A-1001","count":123456},`, size/32) + `{}]}`)
				signed := s.RenderRequest(m, s.keys)
				req, body, w := newHTTPRequest("/", signed), bytes.NewReader(nil), httptest.NewRecorder()
				req.Body = io.NopCloser(body)
				acceptedCount := 0
				handler := s.newReceiver(b, receiver.Config{}).Handler(func(context.Context, receiver.Event) error { acceptedCount++; return nil })
				b.SetBytes(int64(len(signed.Body)))
				b.ReportAllocs()
				for b.Loop() {
					body.Reset(signed.Body)
					handler.ServeHTTP(w, req)
				}
				if acceptedCount != b.N {
					b.Fatalf("accepted %d of %d requests", acceptedCount, b.N)
				}
			})
		}
	}
}
