package api

import (
	"net/http"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/httpapi"
	"github.com/tidings/tidings/internal/service"
)

func listEventTypeRoutes(s *service.Service) []httpapi.Route {
	return []httpapi.Route{
		httpapi.NewQueryRoute("GET /v1/event-types", "listEventTypes", "List event types by name", adaptList(s.ListEventTypes)),
		httpapi.NewQueryRoute("GET /v1/event-types/{name}", "getEventType", "Get an event type",
			func(r *httpapi.Request, _ httpapi.NoInput) (single[tidings.EventType], error) {
				return wrapSingle(s.GetEventType(r.Context(), r.Caller, r.PathValue("name")))
			}),
		httpapi.NewBodyRoute("PUT /v1/event-types/{name}", http.StatusOK, "setEventType", "Create, update or archive an event type",
			func(r *httpapi.Request, change tidings.EventTypeChange) (single[tidings.EventType], error) {
				httpapi.ApplyNullFields(r.RawBody, &change)
				return wrapSingle(s.SetEventType(r.Context(), r.Caller, r.PathValue("name"), change))
			}),
		httpapi.NewDeleteRoute("DELETE /v1/event-types/{name}", "deleteEventType", "Delete an event type's definition", adaptDelete("name", s.DeleteEventType)),
	}
}
