// Package chattest provides mocks of Slack's and Discord's incoming webhooks.
// They listen on loopback, and enforce those services' documented limits.
package chattest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tidings/tidings/internal/testutil"
)

// Token is the secret part of every webhook URL.
const Token = "CANARY-hook-token"

// A Message describes how a channel would display an accepted request.
type Message struct {
	Text            string   // as sent, including escapes
	Mentions        []string // the mentions that would notify someone
	Links           []string // the links whose label replaces the URL
	HasMarkup       bool     // the text contains active markup
	HasLinkPreviews bool     // link previews are enabled
}

// A Service is one incoming webhook. It closes when the test ends.
type Service struct {
	URL string // in the form that the real service issues

	t        testing.TB
	protocol protocol

	mu                sync.Mutex
	messages          []Message
	messageAdded      chan struct{} // closed and replaced with each message
	rejectedCount     int
	isRevoked         bool
	rateLimitInterval time.Duration
	nextAllowedAt     time.Time
}

// A protocol implements what differs between the services.
type protocol interface {
	// handleMessage responds to a request for an existing webhook, and reports whether it accepted the message.
	handleMessage(w http.ResponseWriter, r *http.Request, body []byte) (Message, bool)
	writeNotFound(w http.ResponseWriter)
	writeRateLimited(w http.ResponseWriter, r *http.Request, retryAfter time.Duration)
}

// startService serves the webhook at each of paths. Service.URL has the first.
func startService(t testing.TB, p protocol, paths ...string) *Service {
	s := &Service{t: t, protocol: p, messageAdded: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || !utf8.Valid(body) || r.Header.Get("Content-Type") != "application/json" {
			body = nil // both protocols reject an empty body
		}
		s.handleRequest(w, r, body, r.Method == http.MethodPost && slices.Contains(paths, r.URL.Path))
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL + paths[0]
	return s
}

func (s *Service) handleRequest(w http.ResponseWriter, r *http.Request, body []byte, isKnownRoute bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var message Message
	var isAccepted bool
	retryAfter := time.Until(s.nextAllowedAt)
	switch {
	case !isKnownRoute || s.isRevoked:
		s.protocol.writeNotFound(w)
	case retryAfter > 0:
		s.protocol.writeRateLimited(w, r, retryAfter)
	default:
		message, isAccepted = s.protocol.handleMessage(w, r, body)
	}
	if !isAccepted {
		s.rejectedCount++
		return
	}
	s.messages = append(s.messages, message)
	s.nextAllowedAt = time.Now().Add(s.rateLimitInterval)
	close(s.messageAdded)
	s.messageAdded = make(chan struct{})
}

// SetRateLimitInterval makes the service return status 429 for interval after each message. By default it has no rate limit.
func (s *Service) SetRateLimitInterval(interval time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rateLimitInterval = interval
}

// RevokeWebhook deletes the webhook.
func (s *Service) RevokeWebhook() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isRevoked = true
}

// GetRejectedCount returns the number of requests that created no message.
func (s *Service) GetRejectedCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rejectedCount
}

// WaitForMessages returns all messages, oldest first, once there are at least minCount.
func (s *Service) WaitForMessages(minCount int) []Message {
	s.t.Helper()
	timeout := time.After(testutil.DefaultTimeout)
	for {
		s.mu.Lock()
		messages, messageAdded := slices.Clone(s.messages), s.messageAdded
		s.mu.Unlock()
		if len(messages) >= minCount {
			return messages
		}
		select {
		case <-messageAdded:
		case <-timeout:
			s.t.Fatalf("timed out with %d of %d expected messages and %d rejected requests", len(messages), minCount, s.GetRejectedCount())
		}
	}
}
