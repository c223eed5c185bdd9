package egress

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
)

// installManualClock stops the clock of target's token source, and returns a function that advances it.
func installManualClock(target *Target) (advanceClock func(time.Duration)) {
	now := time.Now()
	target.tokenSource.getTime = func() time.Time { return now }
	return func(duration time.Duration) { now = now.Add(duration) }
}

func TestSendRequest_ReceiverAlwaysResponds401_RefreshesOncePerCooldown(t *testing.T) {
	var requestCount atomic.Int64
	server, tokenServer := startServer(t, func(w http.ResponseWriter, _ *http.Request) {
		requestCount.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
	}), egresstest.NewTokenServer(t, nil)
	target := newLoopbackTarget(t, server.URL, tokenServer.NewAuth())
	advanceClock := installManualClock(target)
	for cooldownCount := 1; cooldownCount <= 2; cooldownCount++ {
		for range 5 {
			assertStatus(t, sendEmptyObject(t, target), http.StatusUnauthorized)
		}
		testutil.AssertEqual(t, "grant count", len(tokenServer.ListGrants()), 1+cooldownCount)
		testutil.AssertEqual(t, "requestCount", int(requestCount.Load()), 6*cooldownCount)
		advanceClock(refreshCooldown)
	}
}

func TestSendRequest_TokenWithoutExpiry_IsRefreshedAfterDefaultLifetime(t *testing.T) {
	var issuedCount atomic.Int64
	tokenServer := startServer(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"t%d"}`, issuedCount.Add(1))
	})
	server := startServer(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Authorization")) })
	target := newLoopbackTarget(t, server.URL, newOAuth2Auth(tokenServer.URL))
	advanceClock := installManualClock(target)
	for _, expected := range []string{"Bearer t1", "Bearer t1", "Bearer t2"} {
		testutil.AssertEqual(t, "Authorization", string(sendEmptyObject(t, target).Body), expected)
		advanceClock(defaultTokenLifetime / 2)
	}
}

func TestSendRequest_BothAuthStylesFail_ReportsRelevantError(t *testing.T) {
	for _, test := range []struct{ headerError, formError, expected string }{
		{"invalid_scope", "invalid_client", "invalid_scope"},
		{"unauthorized_client", "invalid_client", "unauthorized_client"},
		{"invalid_client", "invalid_request", "invalid_client"},
		{"invalid_client", "invalid_target", "invalid_target"},
	} {
		tokenServer := startServer(t, func(w http.ResponseWriter, r *http.Request) {
			errorCode := test.formError
			if _, _, hasBasicAuth := r.BasicAuth(); hasBasicAuth {
				errorCode = test.headerError
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"error":%q}`, errorCode)
		})
		actual := sendEmptyObject(t, newLoopbackTarget(t, startServer(t, okHandler).URL, newOAuth2Auth(tokenServer.URL)))
		if !strings.HasSuffix(actual.Error, test.expected) {
			t.Errorf("%+v: Error=%q, expected it to end with %s", test, actual.Error, test.expected)
		}
	}
}
