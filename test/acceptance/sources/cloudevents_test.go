package sources_test

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestPublish_CloudEvents_PreservesDataAndDeduplicatesBySourceAndID(t *testing.T) {
	t.Parallel()
	const (
		data           = `{"z": 9007199254740995, "a": 1.10}`
		requestLine    = "POST /v1/events?tenant=acme"
		structuredType = "Content-Type: application/cloudevents+json; charset=utf-8"
		batchType      = "Content-Type: application/cloudevents-batch+json"
	)
	s := st.StartServer(t)
	formatEvent := func(source, eventType string) string {
		return fmt.Sprintf(`{"specversion":"1.0","source":%q,"id":"order/1.é","type":%q,"time":"2026-01-02T03:04:05Z","data":%s}`, source, eventType, data)
	}
	publishEvent := func(body string, headers ...string) tidings.Receipt {
		var envelope struct {
			Data tidings.Receipt `json:"data"`
		}
		response := s.SendRequest(requestLine, body, headers...)
		testutil.AssertEqual(t, "status of "+response.Body, response.Status, http.StatusAccepted)
		testutil.RequireNoError(t, json.Unmarshal([]byte(response.Body), &envelope))
		return envelope.Data
	}
	structured := publishEvent(formatEvent("/a", "a"), structuredType)
	record := testutil.RequireValue(s.Client.For("acme").EventRecord(t.Context(), structured.ID))(t)
	testutil.AssertEqual(t, "data and year", fmt.Sprint(string(record.Data), record.OccurredAt.Year()), data+"2026")
	binary := publishEvent(data, "ce-specversion: 1.0", "ce-source: /a", "ce-id: order/1.%C3%A9", "ce-type: a", "Content-Type: application/json")
	testutil.AssertEqual(t, "binary receipt", binary, tidings.Receipt{ID: structured.ID, Duplicate: true})

	response := s.SendRequest(requestLine, "["+formatEvent("/b", "b")+","+formatEvent("", "c")+"]", batchType)
	testutil.AssertEqual(t, response.Body+" names the event", strings.Contains(response.Body, `"field":"events[1].source"`), true)
	testutil.AssertEqual(t, "events after a rejected batch", listEventTypes(t, s), "a")
	response = s.SendRequest(requestLine, "["+formatEvent("/b", "b")+","+formatEvent("/c", "c")+"]", batchType)
	testutil.AssertEqual(t, "batch status", response.Status, http.StatusAccepted)
	testutil.AssertEqual(t, "events", listEventTypes(t, s), "a b c")
}
