package api

import (
	"github.com/tidings/tidings/internal/api/httpapi"
	"github.com/tidings/tidings/internal/service"
)

func listExportRoutes(s *service.Service) []httpapi.Route {
	return []httpapi.Route{
		httpapi.NewQueryRoute("GET /v1/exports/events", "exportEvents", "Stream all matching event records as a file", adaptList(s.ExportEvents)),
		httpapi.NewQueryRoute("GET /v1/exports/deliveries", "exportDeliveries", "Stream all matching deliveries as a file", adaptList(s.ExportDeliveries)),
	}
}
