package api

import (
	"net/http"

	"github.com/tidings/tidings/internal/api/httpapi"
	"github.com/tidings/tidings/internal/service"
)

func listInvalidMessageRoutes(s *service.Service) []httpapi.Route {
	return []httpapi.Route{
		httpapi.NewQueryRoute("GET /v1/invalid-messages", "listInvalidMessages", "List the messages that sources rejected, newest first",
			adaptList(s.ListInvalidMessages)),
		httpapi.NewQueryRoute("GET /v1/invalid-messages/{id}", "getInvalidMessage", "Get an invalid message with its body", adaptWithID(s.GetInvalidMessage)),
		httpapi.NewDeleteRoute("DELETE /v1/invalid-messages/{id}", "dismissInvalidMessage", "Dismiss an invalid message", adaptDelete("id", s.DismissInvalidMessage)),
		httpapi.NewBodyRoute("POST /v1/invalid-messages/dismiss", http.StatusOK, "dismissInvalidMessages", "Dismiss the invalid messages of a source",
			adaptWithBody(s.DismissInvalidMessages)),
	}
}
