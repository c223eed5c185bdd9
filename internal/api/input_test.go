package api_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

const (
	publishLine           = "POST /v1/events?tenant=new"
	publishBatchLine      = "POST /v1/events/batch?tenant=new"
	createDestinationLine = "POST /v1/destinations?tenant=new"
	updateDestinationLine = "PATCH /v1/destinations/acme-hook?tenant=acme"

	codeInvalid, codeMalformed, codeUnknownField = tidings.CodeInvalid, tidings.CodeMalformed, tidings.CodeUnknownField
)

func buildEventJSON(members string) string       { return `{"type":"a","data":{},` + members + `}` }
func buildDestinationJSON(members string) string { return `{"url":"<URL>",` + members + `}` }

func buildNestedEventJSON(depth int) string {
	return `{"type":"a","data":` + strings.Repeat(`{"a":`, depth-1) + `{}` + strings.Repeat(`}`, depth)
}

func buildEventJSONOfSize(dataBytes int) string {
	return `{"type":"a","data":{"a":"` + strings.Repeat("x", dataBytes-len(`{"a":""}`)) + `"}}`
}

func buildBatchJSON(count int, event string) string {
	return `{"events":[` + strings.Repeat(event+",", count-1) + event + `]}`
}

var invalidRequests = []struct {
	line, body string
	code       tidings.Code
	field      string
}{
	{publishLine, ``, codeInvalid, "type"},
	{publishLine, `[]`, codeInvalid, "body"},
	{publishLine, `type=a`, codeMalformed, "body"},
	{publishLine, `{"type":"a","data":{"n":`, codeMalformed, "data.n"},
	{publishLine, `{"type":"a","data":{}} {}`, codeMalformed, "body"},
	{publishLine, `{"type":"a","data":{"n":1,"n":2}}`, codeMalformed, "data.n"},
	{publishLine, "{\"type\":\"a\",\"data\":{\"s\":\"\xff\"}}", codeMalformed, "data.s"},
	{publishLine, `{"type":"a"}`, codeInvalid, "data"},
	{publishLine, `{"type":"a","data":null}`, codeInvalid, "data"},
	{publishLine, `{"type":"a","data":"{}"}`, codeInvalid, "data"},
	{publishLine, `{"type":7,"data":{}}`, codeInvalid, "type"},
	{publishLine, `{"type":"a b","data":{}}`, codeInvalid, "type"},
	{publishLine, `{"type":"-a","data":{}}`, codeInvalid, "type"},
	{publishLine, `{"type":"a\u0000","data":{}}`, codeInvalid, "type"},
	{publishLine, `{"type":"tidings.x","data":{}}`, codeInvalid, "type"},
	{publishLine, `{"type":"` + strings.Repeat("a", 201) + `","data":{}}`, codeInvalid, "type"},
	{publishLine, buildEventJSON(`"type":"b"`), codeMalformed, "type"},
	{publishLine, buildEventJSON(`"Id":"x"`), codeUnknownField, "Id"},
	{publishLine, buildEventJSON(`"id":"a\u0000"`), codeInvalid, "id"},
	{publishLine, buildEventJSON(`"id":"a\r\nX: y"`), codeInvalid, "id"},
	{publishLine, buildEventJSON(`"tenant":"a\u0000"`), codeInvalid, "tenant"},
	{publishLine, buildEventJSON(`"tenant":"tidings"`), codeInvalid, "tenant"},
	{publishLine, buildEventJSON(`"occurredAt":"yesterday"`), codeInvalid, "occurredAt"},
	{publishLine, buildEventJSON(`"occurredAt":1700000000`), codeInvalid, "occurredAt"},
	{publishLine, buildEventJSON(`"occurredAt":"9999-01-01T00:00:00Z"`), codeInvalid, "occurredAt"},
	{publishLine, buildEventJSON(`"classification":"old"`), codeInvalid, "classification"},
	{publishLine, buildEventJSON(`"orderingKey":"\u0000"`), codeInvalid, "orderingKey"},
	{publishLine, buildEventJSON(`"subjects":"a"`), codeInvalid, "subjects"},
	{publishLine, buildEventJSON(`"subjects":["a",""]`), codeInvalid, "subjects[1]"},
	{publishLine, buildEventJSON(`"novelty":{"host":1}`), codeInvalid, "novelty.host"},
	{publishLine, buildNestedEventJSON(129), codeInvalid, "data"},
	{publishLine, buildEventJSONOfSize(1<<20 + 1), tidings.CodeTooLarge, "data"},
	{publishLine, buildEventJSONOfSize(2 << 20), tidings.CodeTooLarge, ""},
	{"POST /v1/events", buildEventJSON(`"id":"a"`), codeInvalid, "tenant"},
	{"POST /v1/events?tenant=", buildEventJSON(`"id":"a"`), codeInvalid, "tenant"},
	{"POST /v1/events?tenant=a%00", buildEventJSON(`"id":"a"`), codeInvalid, "tenant"},
	{"POST /v1/events?tenant=a&tenant=b", buildEventJSON(`"id":"a"`), codeInvalid, "tenant"},
	{"POST /v1/events?tenant=%zz", buildEventJSON(`"id":"a"`), codeMalformed, "query"},
	{"POST /v1/events?tenant=acme", buildEventJSON(`"id":"acme-event"`), tidings.CodeConflict, "id"},

	{publishBatchLine, `{"events":[]}`, codeInvalid, "events"},
	{publishBatchLine, buildBatchJSON(1001, buildEventJSON(`"id":"a"`)), codeInvalid, "events"},
	{publishBatchLine, buildBatchJSON(200_000, `{}`), codeInvalid, "events"},
	{publishBatchLine, `{"events":[{"type":"a","data":{}},null]}`, codeInvalid, "events[1].type"},
	{publishBatchLine, `{"events":[{"type":"a","data":{}},` + buildEventJSON(`"x":1`) + `]}`, codeUnknownField, "events[1].x"},
	{publishBatchLine, `{"events":[` + buildEventJSON(`"id":"a"`) + `,{"id":"a","type":"b","data":{}}]}`, tidings.CodeConflict, "events[1].id"},
	{publishBatchLine, `{"events":[` + buildEventJSON(`"id":"a"`) + `,` + buildEventJSON(`"tenant":"acme","id":"acme-event"`) + `]}`, tidings.CodeConflict, "events[1].id"},

	{createDestinationLine, `{}`, codeInvalid, "url"},
	{createDestinationLine, `{"url":"https://example.com/` + strings.Repeat("x", 2048) + `"}`, codeInvalid, "url"},
	{createDestinationLine, buildDestinationJSON(`"id":"a/b"`), codeInvalid, "id"},
	{createDestinationLine, buildDestinationJSON(`"kind":"fax"`), codeInvalid, "kind"},
	{createDestinationLine, buildDestinationJSON(`"profile":"none"`), codeInvalid, "profile"},
	{createDestinationLine, buildDestinationJSON(`"secret":"x"`), codeUnknownField, "secret"},
	{createDestinationLine, buildDestinationJSON(`"signingSecret":""`), codeInvalid, "signingSecret"},
	{createDestinationLine, buildDestinationJSON(`"signingSecret":"whsec_!"`), codeInvalid, "signingSecret"},
	{createDestinationLine, buildDestinationJSON(`"eventTypes":["a","or*der"]`), codeInvalid, "eventTypes[1]"},
	{createDestinationLine, buildDestinationJSON(`"eventTypes":[".*"]`), codeInvalid, "eventTypes[0]"},
	{createDestinationLine, buildDestinationJSON(`"headers":{"X-A":"a\r\nb"}`), codeInvalid, "headers.X-A"},
	{createDestinationLine, buildDestinationJSON(`"headers":{"Webhook-Id":"a"}`), codeInvalid, "headers.Webhook-Id"},
	{createDestinationLine, buildDestinationJSON(`"description":"\u0000"`), codeInvalid, "description"},
	{"POST /v1/destinations?tenant=acme", buildDestinationJSON(`"id":"acme-hook"`), tidings.CodeConflict, "id"},
	{updateDestinationLine, `{"description":"not stored","state":"off"}`, codeInvalid, "state"},
	{updateDestinationLine, `{"kind":"slack"}`, codeUnknownField, "kind"},
	{updateDestinationLine, `{"maxInFlight":1.5}`, codeInvalid, "maxInFlight"},
	{updateDestinationLine, `{"maxInFlight":99999999999999999999}`, codeInvalid, "maxInFlight"},
	{updateDestinationLine, `{"rateLimit":-1}`, codeInvalid, "rateLimit"},
	{updateDestinationLine, `{"timeout":15}`, codeInvalid, "timeout"},
	{updateDestinationLine, `{"timeout":"1h"}`, codeInvalid, "timeout"},
	{updateDestinationLine, `{"retry":{"delays":["-1s"]}}`, codeInvalid, "retry.delays"},
	{"POST /v1/keys", `{"role":"tenant"}`, codeInvalid, "tenant"},
	{"POST /v1/keys?tenant=new", `{"role":"admin"}`, codeInvalid, "tenant"},
	{"POST /v1/keys", `{"role":"admin","expiresAt":"2020-01-01T00:00:00Z"}`, codeInvalid, "expiresAt"},
	{"PUT /v1/tenants/new", `{"maxDestinations":-1}`, codeInvalid, "maxDestinations"},

	{"GET /v1/deliveries?limit=1001", "", codeInvalid, "limit"},
	{"GET /v1/deliveries?limit=ten", "", codeInvalid, "limit"},
	{"GET /v1/deliveries?state=dead", "", codeInvalid, "state"},
	{"GET /v1/deliveries?since=today", "", codeInvalid, "since"},
	{"GET /v1/deliveries?event=%ff", "", codeInvalid, "event"},
	{"GET /v1/deliveries?cursor=%00", "", codeInvalid, "cursor"},
	{"GET /v1/deliveries?cursor=AAAAAHt9", "", tidings.CodeInvalidCursor, "cursor"},
	{"GET /v1/deliveries/nonsense", "", tidings.CodeNotFound, ""},
	{"GET /v1/events/a%00?tenant=acme", "", codeInvalid, "path"},
	{"GET /v1/nothing", "", tidings.CodeNotFound, ""},
	{"DELETE /v1/events", "", tidings.CodeMethodNotAllowed, ""},
}

func TestValidation_InvalidRequest_NamesFieldAndStoresNothing(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		fixture := newTenantFixture(t, s, "acme")
		before := snapshotStoredState(t, s)
		for _, request := range invalidRequests {
			assertProblem(t, request.line+" "+request.body, s.SendRequest(request.line, fixture.expandPlaceholders(request.body)), domain.NewProblem(request.code, "").Status, request.code, request.field)
		}
		if after := snapshotStoredState(t, s); after != before {
			t.Errorf("invalid requests changed the stored state from\n%s\nto\n%s", before, after)
		}
	})
}

func TestPublishBatch_TooManyItems_StopsDecodingEarly(t *testing.T) {
	t.Parallel()
	// The body is truncated, so a decoder that read all of it would report a syntax error instead.
	response := st.StartServer(t).SendRequest(publishBatchLine, `{"events":[`+strings.Repeat(`{},`, 200_000))
	assertProblem(t, "too many items", response, http.StatusUnprocessableEntity, codeInvalid, "events")
}

func TestPublish_InputAtLimitsOrWithBOMAndCRLF_IsAccepted(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		for body, line := range map[string]string{
			buildNestedEventJSON(128): publishLine, buildEventJSONOfSize(1 << 20): publishLine, buildBatchJSON(1000, buildEventJSONOfSize(300)): publishBatchLine,
			"\uFEFF\r\n{\r\n\t\"type\": \"a\",\r\n\t\"data\": {}\r\n}\r\n\r\n":            publishLine,
			`{"type":"a","data":{"nul":"\u0000","s":"` + strings.Repeat("[", 200) + `"}}`: publishLine,
			`{"type":"a","data":{"long":[` + strings.Repeat("0,", 200_000) + `0]}}`:       publishLine,
		} {
			if response := s.SendRequest(line, body, "Content-Type: application/x-www-form-urlencoded"); response.Status != http.StatusAccepted {
				t.Errorf("body=%.60q: response=%s, expected status 202", body, response.Body)
			}
		}
	})
}

func TestPublish_ConcurrentInvalidRequests_DoNotFailValidRequests(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		client := s.Client.For("acme")
		st.PublishEvent(t, client, tidings.Event{ID: "existing"})
		ids := []string{"", "existing", "", "nul\x00"}
		const senderCount = 64
		var senders sync.WaitGroup
		for i := range senderCount {
			senders.Go(func() {
				id := ids[i%len(ids)]
				_, err := client.Publish(t.Context(), tidings.Event{ID: id, Type: "a", Data: []byte(`{}`)})
				if problem, isProblem := errors.AsType[*tidings.Problem](err); (id == "") != (err == nil) || (isProblem && problem.Field != "id") {
					t.Errorf("id=%q: err=%v, expected success for an empty id and otherwise a problem with field=id", id, err)
				}
			})
		}
		senders.Wait()
		if stored := testutil.CollectAll(t, client.EventRecords(t.Context(), tidings.EventQuery{Type: "a"})); len(stored) != senderCount/2 {
			t.Errorf("stored event count=%d, expected %d", len(stored), senderCount/2)
		}
	})
}

func TestPublish_InvalidHTTPFraming_RejectsWithoutWaitingForBody(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	chunk := buildEventJSONOfSize(2 << 20)
	for requestTail, expectedStatus := range map[string]int{
		"Content-Length: 17000000\r\n\r\n":                                     http.StatusRequestEntityTooLarge,
		"Content-Length: 100\r\n\r\n" + buildEventJSON(`"id":"a"`):             http.StatusUnprocessableEntity,
		"Idempotency-Key: a\x00b\r\n\r\n":                                      http.StatusBadRequest,
		fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n", 1<<30) + chunk: http.StatusRequestEntityTooLarge,
	} {
		conn := testutil.RequireValue(net.Dial("tcp", strings.TrimPrefix(s.URL, "http://")))(t).(*net.TCPConn)
		go func() {
			// The server can close the connection before the write completes.
			_, _ = io.WriteString(conn, publishLine+" HTTP/1.1\r\nHost: x\r\n"+formatBearerHeader(st.AdminKey)+"\r\n"+requestTail)
			_ = conn.CloseWrite()
		}()
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		testutil.RequireNoError(t, err)
		if response.StatusCode != expectedStatus {
			t.Errorf("%.40q: status=%d, expected %d", requestTail, response.StatusCode, expectedStatus)
		}
		response.Body.Close()
		conn.Close()
	}
	if tenants := testutil.CollectAll(t, s.Client.Tenants(t.Context(), tidings.TenantQuery{})); len(tenants) > 0 {
		t.Errorf("tenants=%v, expected none", tenants)
	}
}
