package sviximport_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestRunImport_RateLimitsAndTransientErrors_AreRetried(t *testing.T) {
	f := newFixture(t, servertest.StartServer(t))
	f.setEndpoint(f.source.setApplication(1, `"name":"One"`), 1, "")
	requestCounts := map[string]int{}
	f.source.setFaultInjector(func(w http.ResponseWriter, r *http.Request) bool {
		requestCounts[r.URL.Path]++
		switch count := requestCounts[r.URL.Path]; {
		case count == 1:
			w.WriteHeader(http.StatusInternalServerError)
		case count == 2:
			w.Header().Set("Content-Length", "100") // the connection closes before the body
		case count < 12 && r.URL.Path == "/api/v1/app": // more than the retry limit of errors
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			return false
		}
		return true
	})
	report := f.runImport()
	assertFindings(t, report)
	testutil.AssertEqual(t, "endpoints", report.Endpoints, counts{Created: 1})
}

func TestRunImport_RetryAfter_SetsDelayUntilCanceled(t *testing.T) {
	server := servertest.StartServer(t)
	for retryAfter, expectedDelay := range map[string]time.Duration{"90": 90 * time.Second, "Fri, 01 Jan 2100 00:00:00 GMT": 10 * time.Minute} {
		f := newFixture(t, server)
		f.source.setFaultInjector(func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		})
		ctx, cancel := context.WithCancel(t.Context())
		f.importer.Source.OnRateLimit = func(delay time.Duration) {
			testutil.AssertEqual(t, "delay for "+retryAfter, delay, expectedDelay)
			cancel()
		}
		if _, err := f.importer.RunImport(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("err=%v, expected context.Canceled", err)
		}
		cancel()
	}
}

func TestRunImport_UnusableSource_FailsWithoutDisclosingToken(t *testing.T) {
	server, otherOrigin := servertest.StartServer(t), servertest.NewReceiver(t)
	for expectedError, respond := range map[string]http.HandlerFunc{
		"redirect was not followed": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, otherOrigin.URL, http.StatusTemporaryRedirect)
		},
		"status 401":         func(w http.ResponseWriter, _ *http.Request) { http.Error(w, sourceToken, http.StatusUnauthorized) },
		"status 503":         func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"not the JSON":       func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"done":%q}`, sourceToken) },
		"nor a new iterator": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"data":[],"iterator":"a","done":false}`) },
	} {
		f := newFixture(t, server)
		f.source.setFaultInjector(func(w http.ResponseWriter, r *http.Request) bool {
			respond(w, r)
			return true
		})
		_, err := f.importer.RunImport(t.Context())
		if err == nil || !strings.Contains(err.Error(), expectedError) || strings.Contains(err.Error(), sourceToken) {
			t.Errorf("err=%v, expected %q and no token", err, expectedError)
		}
	}
	testutil.AssertEqual(t, "requests to the other origin", len(otherOrigin.ListRequests()), 0)
}
