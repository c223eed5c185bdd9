package api

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/httpapi"
	"github.com/tidings/tidings/internal/service"
)

// listRoutes returns every /v1 route. It does not dereference s, which can be nil if no route will be served.
func listRoutes(s *service.Service) []httpapi.Route {
	return slices.Concat(listEventRoutes(s), listEventTypeRoutes(s), listConditionRoutes(s), listDestinationRoutes(s), listDeliveryRoutes(s), listExportRoutes(s), listOperatorRoutes(s), listAuditRoutes(s),
		listInvalidMessageRoutes(s))
}

type eventQuery struct {
	Destination string `json:"destination,omitzero" doc:"Render the event in this destination's profile."`
}

func listEventRoutes(s *service.Service) []httpapi.Route {
	return []httpapi.Route{
		addCloudEventVariants(s, httpapi.NewBodyRoute("POST /v1/events", http.StatusAccepted, "publish", "Publish an event",
			func(r *httpapi.Request, event tidings.Event) (single[tidings.Receipt], error) {
				return wrapSingle(s.PublishEvent(r.Caller, event))
			}).WithBodyClass(httpapi.EventBody)),
		httpapi.NewBodyRoute("POST /v1/events/batch", http.StatusAccepted, "publishBatch", "Publish up to 1,000 events atomically",
			func(r *httpapi.Request, batch tidings.Batch) (tidings.Page[tidings.Receipt], error) {
				receipts, err := s.PublishBatch(r.Caller, batch)
				return tidings.Page[tidings.Receipt]{Data: receipts}, err
			}).WithBodyClass(httpapi.BatchBody),
		httpapi.NewQueryRoute("GET /v1/events", "listEvents", "List public events, newest first", adaptList(s.ListEvents)),
		httpapi.NewQueryRoute("GET /v1/events/{id}", "getEvent", "Get a public event, with its novelty labelled",
			func(r *httpapi.Request, query eventQuery) (single[tidings.PublicEvent], error) {
				return wrapSingle(s.GetEvent(r.Context(), r.Caller, r.PathValue("id"), query.Destination))
			}),
		httpapi.NewQueryRoute("GET /v1/event-records", "listEventRecords", "List events in the profile-independent format",
			adaptList(s.ListEventRecords)),
		httpapi.NewQueryRoute("GET /v1/event-records/{id}", "getEventRecord", "Get an event in the profile-independent format",
			adaptWithID(s.GetEventRecord)),
		httpapi.NewDeleteRoute("DELETE /v1/events/{id}/data", "eraseEventData", "Erase an event's data and the responses to it", adaptDelete("id", s.EraseEventData)),
		newFeedRoute(s, ""),
	}
}

func newFeedRoute(s *service.Service, alias string) httpapi.Route {
	return httpapi.NewQueryRoute("GET "+cmp.Or(alias, "/v1/feed"), "readFeed", "Read a tenant's events in commit order",
		func(r *httpapi.Request, query tidings.FeedQuery) (tidings.Page[tidings.PublicEvent], error) {
			return s.ReadFeed(r.Context(), r.Caller, query, alias)
		})
}

func listConditionRoutes(s *service.Service) []httpapi.Route {
	return []httpapi.Route{
		httpapi.NewBodyRoute("PUT /v1/conditions/{kind}/{key}", http.StatusOK, "reportCondition", "Report the state of a condition",
			func(r *httpapi.Request, report tidings.Report) (single[tidings.Transition], error) {
				return wrapSingle(s.ApplyConditionUpdate(r.Caller, service.ConditionUpdate{Kind: r.PathValue("kind"), Key: r.PathValue("key"), Report: &report}))
			}).WithBodyClass(httpapi.EventBody),
		httpapi.NewBodyRoute("POST /v1/conditions/{kind}/{key}/close", http.StatusOK, "closeCondition", "Close a condition",
			func(r *httpapi.Request, closing tidings.Closing) (single[tidings.Transition], error) {
				return wrapSingle(s.ApplyConditionUpdate(r.Caller, service.ConditionUpdate{Kind: r.PathValue("kind"), Key: r.PathValue("key"), Closing: closing}))
			}).WithBodyClass(httpapi.EventBody),
		httpapi.NewQueryRoute("GET /v1/conditions", "listConditions", "List the open conditions as public events", adaptList(s.ListConditions)),
		httpapi.NewQueryRoute("GET /v1/condition-records", "listConditionRecords", "List the open conditions in the profile-independent format",
			adaptList(s.ListConditionRecords)),
		httpapi.NewQueryRoute("GET /v1/conditions/count", "countConditions", "Count the open conditions, by kind", adaptWithBody(s.CountConditions)),
		httpapi.NewBodyRoute("POST /v1/ingest/alertmanager", http.StatusOK, "ingestAlertmanager", "Report Alertmanager's alerts as conditions",
			func(r *httpapi.Request, notification alertmanagerNotification) (tidings.Page[tidings.Transition], error) {
				return ingestAlerts(s, r.Caller, notification)
			}).WithBodyClass(httpapi.BatchBody),
	}
}

func listDestinationRoutes(s *service.Service) []httpapi.Route {
	return []httpapi.Route{
		httpapi.NewBodyRoute("POST /v1/destinations", http.StatusCreated, "createDestination", "Create a destination",
			adaptWithBody(s.CreateDestination)).WithETag(),
		httpapi.NewQueryRoute("GET /v1/destinations", "listDestinations", "List destinations", adaptList(s.ListDestinations)),
		httpapi.NewQueryRoute("GET /v1/destinations/{id}", "getDestination", "Get a destination", adaptWithID(s.GetDestination)).WithETag(),
		httpapi.NewBodyRoute("PATCH /v1/destinations/{id}", http.StatusOK, "changeDestination", "Update, pause or resume a destination",
			func(r *httpapi.Request, change tidings.DestinationChange) (single[tidings.Destination], error) {
				httpapi.ApplyNullFields(r.RawBody, &change)
				return wrapSingle(s.UpdateDestination(r.Context(), r.Caller, r.PathValue("id"), change))
			}).WithETag(),
		httpapi.NewDeleteRoute("DELETE /v1/destinations/{id}", "deleteDestination", "Delete a destination", adaptDelete("id", s.DeleteDestination)).WithETag(),
		httpapi.NewQueryRoute("GET /v1/destinations/{id}/counts", "countDeliveries", "Count a destination's deliveries by state",
			func(r *httpapi.Request, timeRange tidings.TimeRange) (single[tidings.DeliveryCounts], error) {
				return wrapSingle(s.CountDeliveries(r.Context(), r.Caller, r.PathValue("id"), timeRange))
			}),
		httpapi.NewBodyRoute("POST /v1/destinations/{id}/test", http.StatusOK, "testDestination", "Send a test delivery now",
			adaptWithIDAndBody(s.TestDestination)),
		httpapi.NewBodyRoute("POST /v1/destinations/{id}/rotate-secret", http.StatusOK, "rotateSecret", "Replace the signing secret",
			adaptWithIDAndBody(s.RotateSecret)),
		httpapi.NewBodyRoute("POST /v1/destinations/dry-run", http.StatusOK, "dryRun", "Evaluate a subscription against recent events",
			adaptWithBody(s.EvaluateSubscription)),
	}
}

func listDeliveryRoutes(s *service.Service) []httpapi.Route {
	return []httpapi.Route{
		httpapi.NewQueryRoute("GET /v1/deliveries", "listDeliveries", "List deliveries, newest event first", adaptList(s.ListDeliveries)),
		httpapi.NewQueryRoute("GET /v1/deliveries/{id}", "getDelivery", "Get a delivery with its attempts", adaptWithID(s.GetDelivery)),
		httpapi.NewQueryRoute("GET /v1/attempts", "listAttempts", "List attempts, newest event first", adaptList(s.ListAttempts)),
		httpapi.NewBodyRoute("POST /v1/deliveries/{id}/replay", http.StatusAccepted, "replayDelivery", "Replay a delivery",
			adaptWithID(s.ReplayDelivery)),
		httpapi.NewBodyRoute("POST /v1/deliveries/{id}/dismiss", http.StatusOK, "dismissDelivery", "Exclude a dead letter from alerts",
			adaptWithID(s.DismissDelivery)),
		httpapi.NewQueryRoute("GET /v1/dead-letters/count", "countDeadLetters", "Count the dead letters", adaptWithBody(s.CountDeadLetters)),
		httpapi.NewBodyRoute("POST /v1/replays", http.StatusAccepted, "startReplay", "Replay, count or dismiss the deliveries in a time range",
			adaptWithBody(s.StartReplay)),
		httpapi.NewQueryRoute("GET /v1/replays", "listReplays", "List range replays, newest first", adaptList(s.ListReplays)),
		httpapi.NewQueryRoute("GET /v1/replays/{id}", "getReplay", "Get a range replay and its progress", adaptWithID(s.GetReplay)),
		httpapi.NewQueryRoute("DELETE /v1/replays/{id}", "cancelReplay", "Cancel a range replay", adaptWithID(s.CancelReplay)),
	}
}

func listOperatorRoutes(s *service.Service) []httpapi.Route {
	return []httpapi.Route{
		httpapi.NewBodyRoute("POST /v1/suppressions", http.StatusCreated, "suppress", "Suppress or erase a subject", adaptWithBody(s.CreateSuppression)),
		httpapi.NewQueryRoute("GET /v1/suppressions", "listSuppressions", "List suppressions, newest first", adaptList(s.ListSuppressions)),
		httpapi.NewQueryRoute("GET /v1/suppressions/{id}", "getSuppression", "Get a suppression and its progress", adaptWithID(s.GetSuppression)),
		httpapi.NewDeleteRoute("DELETE /v1/suppressions/{id}", "reverseSuppression", "Reverse a suppression", adaptDelete("id", s.ReverseSuppression)),

		httpapi.NewQueryRoute("GET /v1/dispatch", "getDispatch", "Get whether dispatch is paused after a restore",
			func(r *httpapi.Request, _ httpapi.NoInput) (single[tidings.Dispatch], error) {
				return wrapSingle(s.GetDispatch(r.Context(), r.Caller))
			}),
		httpapi.NewBodyRoute("POST /v1/dispatch/resume", http.StatusOK, "resumeDispatch", "Resume dispatch on every node",
			func(r *httpapi.Request, _ httpapi.NoInput) (single[tidings.Dispatch], error) {
				return wrapSingle(s.ResumeDispatch(r.Context(), r.Caller))
			}),
		httpapi.NewBodyRoute("POST /v1/email/test", http.StatusOK, "sendTestEmail", "Send a test message through the SMTP server", adaptWithBody(s.SendTestEmail)),

		httpapi.NewQueryRoute("GET /v1/tenants", "listTenants", "List tenants by name", adaptList(s.ListTenants)),
		httpapi.NewQueryRoute("GET /v1/tenants/{name}", "getTenant", "Get a tenant", func(r *httpapi.Request, _ httpapi.NoInput) (single[tidings.Tenant], error) {
			return wrapSingle(s.GetTenant(r.Context(), r.Caller, r.PathValue("name")))
		}).WithETag(),
		httpapi.NewBodyRoute("PUT /v1/tenants/{name}", http.StatusOK, "setTenant", "Create or update a tenant",
			func(r *httpapi.Request, change tidings.TenantChange) (single[tidings.Tenant], error) {
				return wrapSingle(s.SetTenant(r.Context(), r.Caller, r.PathValue("name"), change))
			}).WithETag(),
		httpapi.NewDeleteRoute("DELETE /v1/tenants/{name}", "deleteTenant", "Delete a tenant and all of its data", adaptDelete("name", s.DeleteTenant)).WithETag(),

		httpapi.NewBodyRoute("POST /v1/keys", http.StatusCreated, "createKey", "Create an API key", adaptWithBody(s.CreateKey)),
		httpapi.NewQueryRoute("GET /v1/keys", "listKeys", "List API keys, newest first", adaptList(s.ListKeys)),
		httpapi.NewDeleteRoute("DELETE /v1/keys/{id}", "revokeKey", "Revoke an API key", adaptDelete("id", s.RevokeKey)),
		httpapi.NewBodyRoute("POST /v1/reader-keys", http.StatusCreated, "createReaderKey", "Create a key that reads one tenant's events",
			adaptWithBody(s.CreateReaderKey)),
		httpapi.NewQueryRoute("GET /v1/reader-keys", "listReaderKeys", "List a tenant's reader keys, newest first", adaptList(s.ListReaderKeys)),
		httpapi.NewDeleteRoute("DELETE /v1/reader-keys/{id}", "revokeReaderKey", "Revoke a reader key", adaptDelete("id", s.RevokeReaderKey)),
		httpapi.NewBodyRoute("POST /v1/portal-links", http.StatusCreated, "createPortalLink", "Create a single-use sign-in link to the portal",
			adaptWithBody(s.CreatePortalLink)),
	}
}
