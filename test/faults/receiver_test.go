//go:build linux

package faults

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
)

// canary is in every destination's URL and headers, and must not appear in logs or data files.
const canary = "CANARY"

type signedRequest struct {
	event         event
	signedContent []byte
	signature     string
}

// A responseMode is one way to handle a request. weight is its probability, in percent, at a flaky receiver.
type responseMode struct {
	weight    int
	isSuccess bool
	handler   http.HandlerFunc
}

var (
	successMode = responseMode{62, true, func(http.ResponseWriter, *http.Request) {}}
	timeoutMode = responseMode{2, false, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }}

	flakyModes = []responseMode{successMode, timeoutMode,
		{22, false, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }},
		{2, false, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}},
		{2, true, newStreamingHandler(http.StatusOK, 1, 20*time.Millisecond)},
		{2, false, newStreamingHandler(http.StatusInternalServerError, 32<<10, 0)},
		{8, false, resetConnection},
	}
)

// newStreamingHandler returns a handler that writes chunkSize bytes every interval until the sender disconnects.
func newStreamingHandler(status, chunkSize int, interval time.Duration) http.HandlerFunc {
	chunk := bytes.Repeat([]byte{0xff}, chunkSize)
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		for {
			if _, err := w.Write(chunk); err != nil {
				return
			}
			if err := http.NewResponseController(w).Flush(); err != nil {
				return
			}
			time.Sleep(interval)
		}
	}
}

func resetConnection(w http.ResponseWriter, _ *http.Request) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = conn.(*net.TCPConn).SetLinger(0) // if this fails, Close sends FIN instead of RST, which also fails the attempt
		conn.Close()
	}
}

func (r *testRun) chooseResponseMode(d *destination, e event, previousRequestCount uint8) responseMode {
	switch {
	case d.behavior == healthy || r.areReceiversHealthy.Load():
		return successMode
	case d.behavior == unresponsive:
		return timeoutMode
	}
	sample := rand.New(rand.NewPCG(r.seed, uint64(crc32.ChecksumIEEE([]byte(e.formatID())))<<8|uint64(previousRequestCount))).IntN(100)
	for _, mode := range flakyModes {
		sample -= mode.weight
		if sample < 0 {
			return mode
		}
	}
	return successMode
}

func (r *testRun) newReceiverHandler(d *destination) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return // the sender disconnected
		}
		r.requestCount.Add(1)
		e, ok := r.verifyEvent(d.tenant, body)
		if !ok {
			return
		}
		if id := request.Header.Get("Webhook-Id"); id != e.formatID() {
			r.report.addViolation(deliveryUniqueness, "event %s was sent to %s with Webhook-Id=%q, so duplicates cannot be detected", e.formatID(), d, id)
		}
		signedContent := fmt.Appendf(nil, "%s.%s.%s", request.Header.Get("Webhook-Id"), request.Header.Get("Webhook-Timestamp"), body)
		r.recordRequest(d, signedRequest{e, signedContent, request.Header.Get("Webhook-Signature")}).handler(w, request)
	}
}

// verifyEvent parses a public event from a delivery or the feed, and verifies its tenant and data.
func (r *testRun) verifyEvent(t *tenant, body []byte) (e event, ok bool) {
	var public struct {
		ID   string         `json:"id"`
		Data jsontext.Value `json:"data"`
	}
	if json.Unmarshal(body, &public) == nil {
		e, ok = parseEventID(public.ID)
	}
	if !ok || e.tenant != t.name {
		r.report.addViolation(tenantIsolation, "tenant %s received an event that it did not publish: %s", t.name, body)
		return e, false
	}
	if !bytes.Equal(public.Data, e.buildData()) {
		r.report.addViolation(payloadIntegrity, "event %s has data=%s, expected %s", e.formatID(), public.Data, e.buildData())
	}
	return e, true
}

func (r *testRun) recordRequest(d *destination, request signedRequest) responseMode {
	t, e := d.tenant, request.event
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pausedFrom.coversEvent(e) {
		r.report.addViolation(configPropagation, "event %s was sent to %s, which is paused", e.formatID(), d)
	}
	if s := t.suppressions[e.getSubject()]; s != nil && s.effectiveFrom.coversEvent(e) {
		r.report.addViolation(configPropagation, "event %s was sent to %s after its subject was suppressed", e.formatID(), d)
	}
	r.verifySignature(d, request)
	predecessor := event{e.tenant, e.stream, e.index - orderedEventInterval}
	if d.behavior == healthy && e.isOrdered() && predecessor.index >= 0 && d.getCounts(predecessor).acceptedCount == 0 {
		r.report.addViolation(keyOrdering, "event %s was sent to %s before event %s was accepted", e.formatID(), d, predecessor.formatID())
	}
	counts := d.getCounts(e)
	mode := r.chooseResponseMode(d, e, counts.requestCount)
	incrementSaturating(&counts.requestCount)
	if mode.isSuccess {
		incrementSaturating(&counts.acceptedCount)
	}
	return mode
}

// verifySignature accepts the newest secret whose watermark covers the event, and any later secret.
func (r *testRun) verifySignature(d *destination, request signedRequest) {
	for _, s := range slices.Backward(d.secrets) {
		key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(s.value, "whsec_")) // a malformed one verifies nothing
		mac := hmac.New(sha256.New, key)
		mac.Write(request.signedContent)
		if request.signature == "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
			return
		}
		if s.effectiveFrom.coversEvent(request.event) {
			break
		}
	}
	if d.isRotating {
		d.unverifiedRequests = append(d.unverifiedRequests, request)
	} else {
		r.report.addViolation(configPropagation, "event %s was sent to %s without a signature by the current secret", request.event.formatID(), d)
	}
}
