package tidings_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
)

const receiptJSON = `{"data":{"id":"e1","deliveries":2}}`

var orderEvent = tidings.Event{Type: "order.created", Data: []byte(`{}`)}

// A mockResponse is an HTTP response or, if status is 0, a connection error.
type mockResponse struct {
	status           int
	body, retryAfter string
}

type recordedRequest struct {
	*http.Request
	body   string
	sentAt time.Time
}

// A mockTransport replaces the network, so that synctest can skip the backoff delays. Its last response repeats.
type mockTransport struct {
	responses []mockResponse
	requests  []recordedRequest
}

func (transport *mockTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body)
	}
	next := transport.responses[min(len(transport.requests), len(transport.responses)-1)]
	transport.requests = append(transport.requests, recordedRequest{r, string(body), time.Now()})
	if next.status == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	return &http.Response{StatusCode: next.status, Body: io.NopCloser(strings.NewReader(next.body)),
		Header: http.Header{"Retry-After": {next.retryAfter}, "Location": {"/elsewhere"}}}, nil
}

func newMockedClient(responses ...mockResponse) (*tidings.Client, *mockTransport) {
	client, transport := tidings.NewClient("http://tidings.test/base/", "key\r\n"), &mockTransport{responses: responses}
	client.HTTP.Transport = transport
	return client, transport
}

func TestPublish_RetryableErrors_RetriesSameRequestWithBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, transport := newMockedClient(mockResponse{}, mockResponse{503, "", "7"}, mockResponse{429, "", "99999"}, mockResponse{502, "<html>", "-1"}, mockResponse{504, "", ""}, mockResponse{202, receiptJSON, ""})
		if actual, err := client.Publish(t.Context(), orderEvent); err != nil || actual != (tidings.Receipt{ID: "e1", Deliveries: 2}) {
			t.Fatalf("Publish() = %+v, %v; expected the receipt", actual, err)
		}
		key := transport.requests[0].Header.Get("Idempotency-Key")
		for i, retryAfter := range []time.Duration{0, 7 * time.Second, time.Minute, 0, 0} {
			previous, retry := transport.requests[i], transport.requests[i+1]
			if key == "" || retry.Header.Get("Idempotency-Key") != key || retry.body != previous.body {
				t.Errorf("retry %d differs from the previous request: header = %v, body = %s", i+1, retry.Header, retry.body)
			}
			if delay, backoff := retry.sentAt.Sub(previous.sentAt)-retryAfter, 100*time.Millisecond<<i; delay < backoff/2 || delay > backoff*3/2 {
				t.Errorf("retry %d: delay = %s after Retry-After=%s, expected %s ± 50%%", i+1, delay, retryAfter, backoff)
			}
		}
	})
}

func TestPublish_IdempotencyKey_IsRandomUnlessInContext(t *testing.T) {
	client, transport := newMockedClient(mockResponse{202, receiptJSON, ""})
	for _, ctx := range []context.Context{t.Context(), t.Context(), tidings.WithIdempotencyKey(t.Context(), "explicit")} {
		testutil.RequireValue(client.Publish(ctx, orderEvent))(t)
	}
	getKey := func(i int) string { return transport.requests[i].Header.Get("Idempotency-Key") }
	if getKey(0) == getKey(1) || getKey(2) != "explicit" || transport.requests[0].Header.Get("Authorization") != "Bearer key" {
		t.Errorf("idempotency keys = %q, %q, %q, header = %v; expected two random keys, the explicit key and a trimmed API key", getKey(0), getKey(1), getKey(2), transport.requests[0].Header)
	}
}

func TestPublish_ErrorResponse_ReturnsErrorAfterExpectedRetries(t *testing.T) {
	for name, test := range map[string]struct {
		response             mockResponse
		expectedRequestCount int
		expectedMessage      string
	}{
		"invalid":            {mockResponse{422, `{"code":"invalid","detail":"type: is required"}`, ""}, 1, "type: is required (422 invalid)"},
		"internal error":     {mockResponse{500, `{"code":"internal"}`, ""}, 1, "500 internal"},
		"always unavailable": {mockResponse{503, `{"code":"unavailable"}`, "1"}, 6, "503 unavailable"},
		"redirect":           {mockResponse{302, "", ""}, 1, "not from a Tidings server (302"},
		"HTML response":      {mockResponse{200, "<html>", ""}, 1, "not from a Tidings server"},
		"unrelated JSON":     {mockResponse{200, `{"ok":true}`, ""}, 1, "not from a Tidings server"},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, transport := newMockedClient(test.response)
			if _, err := client.Publish(t.Context(), orderEvent); err == nil || !strings.Contains(err.Error(), test.expectedMessage) || len(transport.requests) != test.expectedRequestCount {
				t.Errorf("%s: error = %v after %d requests, expected %q after %d", name, err, len(transport.requests), test.expectedMessage, test.expectedRequestCount)
			}
		})
	}
}

func TestPublish_DeadlineDuringBackoff_ReturnsBothErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, transport := newMockedClient(mockResponse{503, `{"code":"unavailable"}`, "30"})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := client.Publish(ctx, orderEvent)
		if !errors.Is(err, context.DeadlineExceeded) || !tidings.HasCode(err, tidings.CodeUnavailable) || time.Since(transport.requests[0].sentAt) != time.Second {
			t.Errorf("error = %v after %s, expected DeadlineExceeded and CodeUnavailable after 1s", err, time.Since(transport.requests[0].sentAt))
		}
	})
}

func TestPublish_InvalidURLOrTLSFailure_DoesNotRetry(t *testing.T) {
	plaintextServer, untrustedServer := httptest.NewServer(http.NotFoundHandler()), httptest.NewTLSServer(http.NotFoundHandler())
	defer plaintextServer.Close()
	defer untrustedServer.Close()
	for _, base := range []string{"", "localhost:8080", "127.0.0.1:8080", untrustedServer.URL, strings.Replace(plaintextServer.URL, "http", "https", 1)} {
		client := tidings.NewClient(base, "key")
		client.Retries = 1000
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		if _, err := client.Publish(ctx, orderEvent); err == nil || ctx.Err() != nil {
			t.Errorf("baseURL %q: error = %v, expected an error without retries", base, err)
		}
		cancel()
	}
}

func TestDeleteDestination_NotFoundOnRetry_Succeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		notFound := mockResponse{404, `{"code":"not_found"}`, ""}
		client, _ := newMockedClient(mockResponse{}, notFound)
		if err := client.DeleteDestination(t.Context(), "d"); err != nil {
			t.Error(err)
		}
		if err := client.DeleteDestination(t.Context(), "d"); !tidings.HasCode(err, tidings.CodeNotFound) {
			t.Errorf("404 on the first attempt: error = %v, expected CodeNotFound", err)
		}
	})
}

func TestListIterator_SeveralPages_FollowsCursorsUntilErrorOrBreak(t *testing.T) {
	pages := []mockResponse{{200, `{"data":[{"id":"a"},{"id":"b"}],"nextCursor":"1","hasMore":true}`, ""}, {200, `{"data":[],"nextCursor":"2","hasMore":true}`, ""}}
	for last, expected := range map[mockResponse][]string{
		{200, `{"data":[{"id":"c"}],"nextCursor":"3"}`, ""}: {"a", "b", "c"},
		{422, `{"code":"invalid_cursor"}`, ""}:              {"a", "b", "failed"},
	} {
		client, transport := newMockedClient(append(slices.Clone(pages), last)...)
		var actual []string
		for d, err := range client.For("a&b").Deliveries(t.Context(), tidings.DeliveryQuery{State: tidings.Failed, Limit: 2,
			Since: time.Date(2027, 1, 2, 3, 4, 5, 6000, time.FixedZone("", 3600))}) {
			actual = append(actual, cmp.Or(d.ID, "failed"))
			if (err != nil) != (d.ID == "") {
				t.Errorf("delivery = %+v, error = %v; expected exactly one of them", d, err)
			}
		}
		const target = "/base/v1/deliveries?tenant=a%26b&cursor=2&limit=2&since=2027-01-02T03%3A04%3A05.000006%2B01%3A00&state=failed"
		if !slices.Equal(actual, expected) || len(transport.requests) != 3 || transport.requests[2].URL.RequestURI() != target {
			t.Errorf("ids = %v, last URL = %s; expected %v and %s", actual, transport.requests[len(transport.requests)-1].URL, expected, target)
		}
	}
	client, transport := newMockedClient(pages...)
	for _, err := range client.Destinations(t.Context(), tidings.Paging{}) {
		if err == nil {
			break
		}
	}
	if len(transport.requests) != 1 {
		t.Errorf("request count = %d after reading one item, expected 1", len(transport.requests))
	}
}

func TestCloseCondition_ReservedCharacters_EscapesPathSegments(t *testing.T) {
	for key, expected := range map[string]string{"a/b?c#d": "a%2Fb%3Fc%23d", "..": "%2E%2E", "{}": "%7B%7D"} {
		client, transport := newMockedClient(mockResponse{200, `{"data":{}}`, ""})
		_, err := client.CloseCondition(t.Context(), key, key, tidings.Closing{})
		if actual := transport.requests[0].URL.RequestURI(); err != nil || actual != "/base/v1/conditions/"+expected+"/"+expected+"/close" {
			t.Errorf("key %q: request target = %s, error = %v; expected the segment %s", key, actual, err, expected)
		}
	}
}

func TestPublishBatch_RawData_SendsExactBytesOrRejectsInvalidJSON(t *testing.T) {
	const data = `{"z": 1.10, "s":"<&>"}`
	client, transport := newMockedClient(mockResponse{202, `{"data":[]}`, ""})
	_, err := client.PublishBatch(t.Context(), []tidings.Event{{Type: "a", Data: []byte(data)}, {Type: "b", ID: "2"}})
	if expected := `{"events":[{"type":"a","data":` + data + `},{"type":"b","id":"2"}]}`; err != nil || transport.requests[0].body != expected {
		t.Errorf("request body = %s, error = %v; expected %s", transport.requests[0].body, err, expected)
	}
	_, err = client.PublishBatch(t.Context(), []tidings.Event{orderEvent, {Type: "a", Data: []byte(`{},"tenant":"other"`)}})
	if err == nil || !strings.HasPrefix(err.Error(), "events[1]: ") || len(transport.requests) != 1 {
		t.Errorf("invalid JSON data: error = %v, expected an error for events[1] and no request", err)
	}
}
