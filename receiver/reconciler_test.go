package receiver_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/receiver"
)

// These tests script responses that a real server rarely or never returns. The tests of examples/receiver use a real server.

type memoryStore struct {
	mu     sync.Mutex
	cursor string
	keys   []string
}

func (s *memoryStore) Cursor(context.Context) (string, error) { return s.cursor, nil }

func (s *memoryStore) Advance(_ context.Context, events []receiver.Event, cursor string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range events {
		if !slices.Contains(s.keys, e.Key) {
			s.keys = append(s.keys, e.Key)
		}
	}
	s.cursor = cursor
	return nil
}

// A scriptedTransport maps request targets to response bodies. A request for any other target gets a connection error.
type scriptedTransport map[string]string

var transportMu sync.Mutex // guards a scriptedTransport that is modified while Run reads it

const (
	expiredResponse = "expired"
	blockedResponse = "blocked"
)

func (s scriptedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	transportMu.Lock()
	body := s[req.URL.RequestURI()]
	transportMu.Unlock()
	w := httptest.NewRecorder()
	switch body {
	case "":
		return nil, errors.New("connection refused")
	case blockedResponse:
		<-req.Context().Done()
		return nil, req.Context().Err()
	case expiredResponse:
		http.Error(w, `{"code":"cursor_expired"}`, http.StatusGone)
	default:
		_, _ = io.WriteString(w, body)
	}
	return w.Result(), nil
}

func buildPageJSON(nextCursor string, hasMore bool, ids ...string) string {
	for i, id := range ids {
		ids[i] = fmt.Sprintf(`{"id":%q,"type":"a.b","timestamp":"2026-03-01T12:00:00Z","data":{}}`, id)
	}
	return fmt.Sprintf(`{"data":[%s],"nextCursor":%q,"hasMore":%t}`, strings.Join(ids, ","), nextCursor, hasMore)
}

func newReconciler(t *testing.T, cursor string, responses scriptedTransport) (*receiver.Reconciler, *memoryStore) {
	client := tidings.NewClient("http://127.0.0.1", "key")
	client.HTTP, client.Retries = &http.Client{Transport: responses}, 0
	store := &memoryStore{cursor: cursor}
	return &receiver.Reconciler{Receiver: newSender(t, "standard").newReceiver(t, receiver.Config{Now: time.Now}), Client: client, Store: store}, store
}

func (s *memoryStore) assertState(t *testing.T, cursor string, keys ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cursor != cursor || !slices.Equal(s.keys, keys) {
		t.Errorf("cursor = %s, keys = %v; expected %s and %v", s.cursor, s.keys, cursor, keys)
	}
}

func TestSync_EmptyPageThenError_PersistsCursor(t *testing.T) {
	responses := scriptedTransport{"/v1/feed?from=now": buildPageJSON("1", true, "a"), "/v1/feed?cursor=1": buildPageJSON("2", true)}
	r, store := newReconciler(t, "", responses)
	r.Query.From = "now"
	if r.Sync(t.Context()) == nil {
		t.Error("Sync returned nil, expected an error for the third page")
	}
	store.assertState(t, "2", "a")
	responses["/v1/feed?cursor=2"] = buildPageJSON("3", false, "b")
	testutil.RequireNoError(t, r.Sync(t.Context()))
	testutil.RequireNoError(t, r.Check())
	store.assertState(t, "3", "a", "b")
}

func TestSync_UnreadableFeed_ReturnsErrorAndFailsCheck(t *testing.T) {
	for body, expected := range map[string]string{
		"":                       "connection refused",
		"<html>Sign in":          "not from a Tidings server",
		`{"ok":true}`:            "not from a Tidings server",
		buildPageJSON("1", true): "does not advance",
		expiredResponse:          "no Resync",
		`{"data":[{"event_id":"a"}],"nextCursor":"2"}`: "not in profile standard",
	} {
		responses := scriptedTransport{"/v1/feed?cursor=1": buildPageJSON("1", false)}
		r, store := newReconciler(t, "1", responses)
		testutil.RequireNoError(t, r.Sync(t.Context()))
		responses["/v1/feed?cursor=1"] = body
		for _, err := range []error{r.Sync(t.Context()), r.Check()} {
			if err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("response %q: error = %v, expected it to contain %q", body, err, expected)
			}
		}
		store.assertState(t, "1")
	}
}

func TestSync_ResyncIncomplete_KeepsExpiredCursor(t *testing.T) {
	responses := scriptedTransport{
		"/v1/feed?cursor=old": expiredResponse,
		"/v1/feed":            buildPageJSON("new", false, "retained"),
		"/v1/conditions":      buildPageJSON("c", true, "open1"),
	}
	r, store := newReconciler(t, "old", responses)
	var openIDs []string
	resyncErr := errors.New("resync failed")
	r.Resync = func(_ context.Context, gap receiver.Gap) error {
		openIDs = nil
		if gap.First {
			t.Error("First = true after the cursor expired, expected false")
		}
		for e := range gap.Open { //nolint:errcheck // the test needs a Resync that ignores the error
			openIDs = append(openIDs, e.ID)
		}
		return resyncErr
	}
	if err := r.Sync(t.Context()); !errors.Is(err, resyncErr) {
		t.Errorf("error = %v, expected %v", err, resyncErr)
	}
	resyncErr = nil
	if r.Sync(t.Context()) == nil {
		t.Error("Sync returned nil, expected an error for the incomplete condition list")
	}
	store.assertState(t, "old", "retained")

	responses["/v1/conditions?cursor=c"] = buildPageJSON("", false, "open2")
	testutil.RequireNoError(t, r.Sync(t.Context()))
	store.assertState(t, "new", "retained")
	if !slices.Equal(openIDs, []string{"open1", "open2"}) {
		t.Errorf("open conditions = %v, expected open1 and open2", openIDs)
	}
}

func TestRun_FailureThenBlockedRequest_RetriesAndReportsErrBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		responses := scriptedTransport{}
		r, store := newReconciler(t, "1", responses)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go func() {
			if err := r.Run(ctx); err != nil {
				t.Error(err)
			}
		}()
		// checkAfter sets the response for target, sleeps for delay, and returns the result of Check.
		checkAfter := func(delay time.Duration, target, body string) error {
			synctest.Wait()
			transportMu.Lock()
			responses[target] = body
			transportMu.Unlock()
			time.Sleep(delay)
			synctest.Wait()
			return r.Check()
		}
		testutil.RequireNoError(t, checkAfter(time.Second, "/v1/feed?cursor=1", buildPageJSON("2", false, "a"))) // the first retry is after 1s
		testutil.RequireNoError(t, checkAfter(59*time.Second, "/v1/feed?cursor=2", buildPageJSON("3", false, "b")))
		store.assertState(t, "2", "a")
		testutil.RequireNoError(t, checkAfter(time.Second, "/v1/feed?cursor=3", blockedResponse))
		store.assertState(t, "3", "a", "b")
		if err := checkAfter(3*time.Minute, "", ""); !errors.Is(err, receiver.ErrBehind) {
			t.Errorf("Check() = %v while the request is blocked, expected ErrBehind", err)
		}
	})
}

func TestRun_MissingFields_ReturnsError(t *testing.T) {
	if new(receiver.Reconciler).Run(t.Context()) == nil {
		t.Error("Run returned nil, expected an error")
	}
}
