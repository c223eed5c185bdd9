package bench

import (
	"crypto/x509"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
)

func TestAppendData_AnySize_HasExactSizeAndStamp(t *testing.T) {
	expected := eventStamp{eventIndex: 1 << 30, sentOffset: time.Hour}
	for size := minDataBytes; size < 2000; size++ {
		for _, p := range profile.ListBuiltins() {
			data := newDataPadding(size, p).appendData(nil, expected)
			if actual, ok := parseStamp(data); len(data) != size || !json.Valid(data) || !ok || actual != expected {
				t.Fatalf("size=%d: len(data)=%d, stamp=%v, data=%s", size, len(data), actual, data)
			}
			if loss := p.FindDataLoss(profile.Event{Data: data}); loss != nil {
				t.Fatalf("size=%d: %v", size, loss)
			}
		}
	}
	for _, body := range []string{`{}`, stampMarker + "12", stampMarker + "long enough but not valid hex text"} {
		if _, ok := parseStamp([]byte(body)); ok {
			t.Errorf("parseStamp(%s) succeeded, expected failure", body)
		}
	}
}

func TestHistogram_UniformSamples_OverestimatesByAtMostOnePercent(t *testing.T) {
	var h histogram
	if actual := h.summarizeLatency(); actual != (Latency{}) {
		t.Errorf("empty histogram: latency=%v, expected zero", actual)
	}
	for i := range 1000 {
		h.recordSample(time.Duration(i+1) * time.Millisecond)
	}
	if actual := h.summarizeLatency(); actual.P50 < 500 || actual.P50 > 505.1 || actual.P99 < 990 || actual.P99 > 1000 || actual.Max != 1000 {
		t.Errorf("samples of 1 to 1,000 ms: latency=%v, expected p50=500, p99=990 and max=1000 within 1%%", actual)
	}
}

func TestDeliveryTracker_MixedOutcomes_CountsEachDelivery(t *testing.T) {
	// Destinations 0 and 1 receive events 0, 2 and 4; destinations 2 and 3 receive events 1 and 3.
	tracker := newDeliveryTracker(&Options{Tenants: 2, Fanout: 2, Batch: 1, Rate: 7, Duration: time.Second})
	recordDeliveries := func(eventIndex int, destinations ...int) {
		for _, destination := range destinations {
			tracker.recordDelivery(eventStamp{eventIndex: eventIndex}, destination, "HTTP/1.1")
		}
	}
	for range 5 {
		tracker.allocateEventIndexes()
	}
	recordDeliveries(0, 0, 1) // before its acknowledgement
	for eventIndex := range 3 {
		tracker.recordPublishResult(eventStamp{eventIndex: eventIndex}, nil)
	}
	recordDeliveries(1, 2, 2) // twice at one destination, never at the other
	recordDeliveries(2, 0, 1, 3)
	recordDeliveries(5, 2) // never published
	tracker.recordPublishResult(eventStamp{eventIndex: 3}, errors.New("connection reset"))
	tracker.recordPublishResult(eventStamp{eventIndex: 4}, errors.New("connection refused"))
	recordDeliveries(3, 2) // stored, although the publish response was lost
	tracker.recordPublishEnd()

	result := tracker.buildResult()
	actual := [...]int{result.Published, result.Delivered, result.Lost, result.Duplicates, result.UnexpectedRequests, result.FailedEvents, result.Unsent}
	if expected := [...]int{3, 6, 1, 1, 2, 2, 2}; actual != expected || result.FirstPublishError != "connection reset" || result.CheckGuarantees() == nil {
		t.Errorf("result=%+v, expected counts %v and a guarantee violation", result, expected)
	}
}

func TestWaitUntilDue_OverdueEvent_ReturnsScheduledOffset(t *testing.T) {
	options := &Options{Rate: 100, Duration: time.Hour}
	generator := loadGenerator{options: options, tracker: &deliveryTracker{startedAt: time.Now().Add(-time.Minute)}}
	if sentOffset, ok := generator.waitUntilDue(t.Context(), 50); !ok || sentOffset != 500*time.Millisecond {
		t.Errorf("sentOffset=%v, ok=%v, expected 500ms and true", sentOffset, ok)
	}
}

func TestCheckFileLimit_ManyHosts_RejectsLowLimit(t *testing.T) {
	options := &Options{Hosts: 2000, Publishers: 128}
	if err := options.checkFileLimit(4096); err == nil || !strings.Contains(err.Error(), "requires 4384 file descriptors, but the limit is 4096") {
		t.Errorf("fileLimit=4096: err=%v, expected the required count and the limit", err)
	}
	testutil.RequireNoError(t, options.checkFileLimit(4384))
}

func TestGenerateCertificate_AnyHost_IsSignedBySeparateCA(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "::1", "receiver.test"} {
		certificate, caPEM, err := generateCertificate(host)
		testutil.RequireNoError(t, err)
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(caPEM))
		if chains, err := certificate.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots}); err != nil || len(chains[0]) != 2 {
			t.Errorf("host=%s: chains=%v, err=%v, expected a chain of 2 certificates", host, chains, err)
		}
	}
}
