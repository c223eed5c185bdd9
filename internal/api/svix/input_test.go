package svix_test

import (
	"net/http"
	"strings"
	"testing"

	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestRoutes_InvalidInput_ReturnSvixErrors(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	c, url := newAPIClient(t, s), st.NewReceiver(t).URL
	c.createApplication("acme")
	c.createEndpoint("acme", "hook", url, "")
	c.requireStatus(http.StatusCreated, "POST event-type", `{"name":"active","description":""}`)
	c.requireStatus(http.StatusCreated, "POST event-type", `{"name":"old","description":"","archived":true}`)
	const endpoint, message = "app/acme/endpoint/hook", `{"eventType":"a","payload":{},`
	for _, testCase := range []struct{ line, body, location string }{
		{"POST app", `{}`, "body name"},
		{"POST app", `{"name":1}`, "body name"},
		{"POST app", `{"name":"a\u0001"}`, "body name"},
		{"POST app", `{"name":"a","uid":"a b"}`, "body uid"},
		{"POST app", `{"name":"a","uid":"app_1"}`, "body uid"},
		{"POST app", `{"name":"a","throttleRate":0}`, "body throttleRate"},
		{"POST app", `{"name":"a","alias":"b"}`, "body alias"},
		{"POST app", `{"name":"a","metadata":{"a":"` + strings.Repeat("x", 4096) + `"}}`, "body metadata"},
		{"POST app", `{"name"`, "body name"},
		{"PATCH app/acme", `{"name":null}`, "body name"},
		{"GET app?limit=251", "", "query limit"},
		{"GET app?exclude_apps_with_no_endpoints=true", "", "query"},
		{"POST app/acme/endpoint", `{}`, "body url"},
		{"PATCH " + endpoint, `{"url":"ftp://example.com"}`, "body url"},
		{"PATCH " + endpoint, `{"eventTypes":[]}`, "body eventTypes"},
		{"PATCH " + endpoint, `{"eventTypes":["active","unknown"]}`, "body eventTypes"},
		{"PATCH " + endpoint, `{"filterTypes":["old"]}`, "body eventTypes"},
		{"PATCH " + endpoint, `{"channels":["a","$"]}`, "body channels [1]"},
		{"PATCH " + endpoint, `{"channelsQuery":"a"}`, "body channelsQuery"},
		{"PATCH " + endpoint, `{"version":2}`, "body version"},
		{"PATCH " + endpoint, `{"secret":"short"}`, "body secret"},
		{"POST " + endpoint + "/secret/rotate", `{"key":"short"}`, "body key"},
		{"POST " + endpoint + "/secret/rotate", `{"gracePeriodSeconds":604801}`, "body gracePeriodSeconds"},
		{"PUT " + endpoint + "/headers", `{}`, "body headers"},
		{"PUT " + endpoint + "/headers", `{"headers":{"svix-id":"a"}}`, "body headers svix-id"},
		{"POST " + endpoint + "/recover", `{}`, "body since"},
		{"POST " + endpoint + "/recover", `{"since":"2020-01-01T00:00:00Z"}`, "body since"},
		{"POST " + endpoint + "/bulk-replay", `{` + formatSince(s) + `,"statusCodeClass":500}`, "body statusCodeClass"},
		{"POST event-type", `{"name":"a"}`, "body description"},
		{"POST event-type", `{"name":"a","description":"","schemas":{"1":{"type":"integr"}}}`, "body schemas"},
		{"POST event-type", `{"name":"a","description":"","schemas":{"2":{"$ref":"other.json"}}}`, "body schemas 2"},
		{"POST app/acme/msg", `{"payload":{}}`, "body eventType"},
		{"POST app/acme/msg", `{"eventType":"a","payload":[]}`, "body payload"},
		{"POST app/acme/msg", message + `"eventId":""}`, "body eventId"},
		{"POST app/acme/msg", message + `"channels":["a","b","c","d","e","f","g","h","i","j","k"]}`, "body channels"},
		{"POST app/acme/msg", message + `"tags":["a"]}`, "body tags"},
		{"POST app/acme/msg", message + `"deliverAt":"2030-01-01T00:00:00Z"}`, "body deliverAt"},
		{"POST app/acme/msg", message + `"payloadRetentionPeriod":91}`, "body payloadRetentionPeriod"},
		{"POST app/acme/msg", message + `"transformationsParams":{"rawPayload":"<a/>"}}`, "body transformationsParams rawPayload"},
		{"POST app/new/msg", message + `"application":{"name":"a","uid":"other"}}`, "body application uid"},
		{"GET app/acme/msg?iterator=invalid", "", "query iterator"},
		{"GET app/acme/attempt/endpoint/hook?status_code_class=250", "", "query status_code_class"},
		{"POST auth/app-portal-access/acme", `{"capabilities":["ViewBase","CreateAttempts"]}`, "body capabilities"},
	} {
		c.assertResponse(http.StatusUnprocessableEntity, testCase.line, testCase.body,
			`"detail":[{"loc":["`+strings.ReplaceAll(testCase.location, " ", `","`)+`"],"msg":"`)
	}
	for _, testCase := range []struct {
		line, body string
		status     int
		code       string
	}{
		{"GET app?limit=many", "", http.StatusBadRequest, "generic_error"},
		{"POST app/acme/msg?with_content=maybe", message + `"tags":[]}`, http.StatusBadRequest, "generic_error"},
		{"GET app?order=random", "", http.StatusBadRequest, "generic_error"},
		{"GET app/acme/msg?tag=a", "", http.StatusBadRequest, "generic_error"},
		{"GET " + endpoint + "/stats?since=2020-01-01T00:00:00Z", "", http.StatusBadRequest, "invalid_range"},
		{"POST " + endpoint + "/send-example", `{"eventType":"active"}`, http.StatusBadRequest, "invalid_scheme"},
		{"POST app/missing/msg", message + `"tags":null}`, http.StatusNotFound, "not_found"},
		{"POST app", `{"name":"a","uid":"acme"}`, http.StatusConflict, "conflict"},
		{"POST app/acme/endpoint", `{"uid":"hook","url":"` + url + `"}`, http.StatusConflict, "conflict"},
		{"POST event-type", `{"name":"active","description":""}`, http.StatusConflict, "event_type_exists"},
		{"POST app/acme/msg", `{"eventType":"a","payload":{"a":"` + strings.Repeat("x", 1<<20) + `"}}`, http.StatusRequestEntityTooLarge, "payload_too_large"},
		{"GET " + endpoint + "/transformation", "", http.StatusNotImplemented, "not_implemented"},
		{"POST ingest/source", "{}", http.StatusNotImplemented, "not_implemented"},
	} {
		c.assertResponse(testCase.status, testCase.line, testCase.body, `{"code":"`+testCase.code+`","detail":"`)
	}
}
