package api_test

import (
	"strings"

	"github.com/tidings/tidings"
)

const alertDataJSON = `{"rule":"disk","summary":"The disk is full","url":"https://example.com/disk"}`

// An exampleRequest succeeds for the admin role and for allowedRoles.
type exampleRequest struct {
	route            string // as in the OpenAPI document
	pathPlaceholders string // one per path parameter, separated by spaces
	body             string
	allowedRoles     []tidings.Role
}

var (
	publisherRoles = []tidings.Role{tidings.RolePublisher}
	managerRoles   = []tidings.Role{tidings.RoleTenant}
	readerRoles    = []tidings.Role{tidings.RoleTenant, tidings.RoleReader}
)

// exampleRequests covers every route, ordered so that no request deletes a resource that a later one needs.
var exampleRequests = []exampleRequest{
	{"POST /v1/events", "", `{"type":"order.created","data":{"n":1},"orderingKey":"k","subjects":["s"],"novelty":{"host":"a"}}`, publisherRoles},
	{"POST /v1/events/batch", "", `{"events":[{"type":"order.created","data":{}},{"type":"a","data":{},"classification":"baseline"}]}`, publisherRoles},
	{"GET /v1/events", "", "", readerRoles},
	{"GET /v1/events/{id}", "<EVENT>", "", readerRoles},
	{"GET /v1/event-records", "", "", readerRoles},
	{"GET /v1/exports/events", "", "", readerRoles},
	{"GET /v1/event-records/{id}", "<EVENT>", "", readerRoles},
	{"GET /v1/event-types", "", "", []tidings.Role{tidings.RolePublisher, tidings.RoleTenant, tidings.RoleReader}},
	{"GET /v1/event-types/{name}", "example.type", "", []tidings.Role{tidings.RolePublisher, tidings.RoleTenant, tidings.RoleReader}},
	{"PUT /v1/event-types/{name}", "other.type", `{"description":"Another type","example":{"n":1},"schema":{"type":"object"},"archived":null}`, nil},
	{"DELETE /v1/event-types/{name}", "other.type", "", nil},
	{"GET /v1/feed", "", "", readerRoles},

	{"GET /v1/conditions", "", "", readerRoles},
	{"GET /v1/conditions/count", "", "", readerRoles},
	{"GET /v1/condition-records", "", "", readerRoles},
	{"PUT /v1/conditions/{kind}/{key}", "alert <CONDITION>", `{"data":` + alertDataJSON + `}`, publisherRoles},
	{"POST /v1/conditions/{kind}/{key}/close", "alert <CONDITION>", `{}`, publisherRoles},
	{"POST /v1/ingest/alertmanager", "", `{"version":"4","alerts":[{"status":"firing","fingerprint":"f1","labels":{"alertname":"disk"},
		"startsAt":"2026-01-01T00:00:00Z","generatorURL":"https://example.com/graph"}]}`, publisherRoles},

	{"GET /v1/deliveries", "", "", managerRoles},
	{"GET /v1/audit-log", "", "", managerRoles},
	{"GET /v1/exports/audit-log", "", "", managerRoles},
	{"GET /v1/exports/deliveries", "", "", managerRoles},
	{"GET /v1/deliveries/{id}", "<DELIVERY>", "", managerRoles},
	{"GET /v1/attempts", "", "", managerRoles},
	{"POST /v1/deliveries/{id}/dismiss", "<DELIVERY>", "", managerRoles},
	{"POST /v1/deliveries/{id}/replay", "<DELIVERY>", "", managerRoles},
	{"POST /v1/replays", "", `{"since":"2020-01-01T00:00:00Z","dryRun":true}`, managerRoles},
	{"GET /v1/dead-letters/count", "", "", managerRoles},
	{"GET /v1/replays", "", "", managerRoles},
	{"GET /v1/replays/{id}", "<REPLAY>", "", managerRoles},
	{"DELETE /v1/replays/{id}", "<REPLAY>", "", managerRoles},

	{"POST /v1/destinations", "", `{"url":"<URL>","eventTypes":["none"],"auth":{"type":"bearer","token":"t"}}`, managerRoles},
	{"GET /v1/destinations", "", "", managerRoles},
	{"GET /v1/destinations/{id}", "<DESTINATION>", "", managerRoles},
	{"GET /v1/destinations/{id}/counts", "<DESTINATION>", "", managerRoles},
	{"PATCH /v1/destinations/{id}", "<DESTINATION>", `{"description":"changed","filter":null,"headers":null,"rateLimit":100}`, managerRoles},
	{"POST /v1/destinations/{id}/test", "<DESTINATION>", `{}`, managerRoles},
	{"POST /v1/destinations/{id}/rotate-secret", "<DESTINATION>", `{"overlap":"1h"}`, managerRoles},
	{"POST /v1/destinations/dry-run", "", `{"eventTypes":["order.*"]}`, managerRoles},
	{"DELETE /v1/destinations/{id}", "<DESTINATION>", "", managerRoles},

	{"DELETE /v1/events/{id}/data", "<EVENT>", "", nil},
	{"POST /v1/suppressions", "", `{"subject":"another"}`, nil},
	{"GET /v1/suppressions", "", "", nil},
	{"GET /v1/suppressions/{id}", "<SUPPRESSION>", "", nil},
	{"DELETE /v1/suppressions/{id}", "<SUPPRESSION>", "", nil},
	{"GET /v1/invalid-messages", "", "", nil},
	{"GET /v1/invalid-messages/{id}", "<INVALID_MESSAGE>", "", nil},
	{"DELETE /v1/invalid-messages/{id}", "<INVALID_MESSAGE>", "", nil},
	{"POST /v1/invalid-messages/dismiss", "", `{"source":"orders"}`, nil},
	{"GET /v1/dispatch", "", "", nil},
	{"POST /v1/dispatch/resume", "", "", nil},
	{"POST /v1/email/test", "", `{"to":"ops@example.com"}`, nil},
	{"POST /v1/reader-keys", "", `{"description":"reconciliation"}`, managerRoles},
	{"GET /v1/reader-keys", "", "", managerRoles},
	{"DELETE /v1/reader-keys/{id}", "<READER_KEY>", "", managerRoles},
	{"POST /v1/keys", "", `{"role":"reader"}`, nil},
	{"GET /v1/keys", "", "", nil},
	{"DELETE /v1/keys/{id}", "<KEY>", "", nil},
	{"POST /v1/portal-links", "", `{"readOnly":true}`, nil},
	{"GET /v1/tenants", "", "", nil},
	{"GET /v1/tenants/{name}", "<TENANT>", "", managerRoles},
	{"PUT /v1/tenants/{name}", "<TENANT>", `{"maxDestinations":7}`, nil},
	{"DELETE /v1/tenants/{name}", "<TENANT>", "", nil},
}

// buildRequestLine returns the method and path, with the IDs of tenant as path parameters.
func (e exampleRequest) buildRequestLine(tenant tenantFixture) string {
	line := e.route
	for id := range strings.FieldsSeq(e.pathPlaceholders) {
		before, parameter, _ := strings.Cut(line, "{")
		_, after, _ := strings.Cut(parameter, "}")
		line = before + id + after
	}
	return tenant.expandPlaceholders(line)
}

func (e exampleRequest) usesMethod(method string) bool { return strings.HasPrefix(e.route, method+" ") }
