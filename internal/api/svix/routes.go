package svix

import (
	"net/http"
	"strings"

	"github.com/tidings/tidings/internal/api/httpapi"
)

// The paths of the resources, relative to PathPrefix.
const (
	appPath       = "app/{app}"
	endpointPath  = appPath + "/endpoint/{endpoint}"
	messagePath   = appPath + "/msg/{message}"
	attemptPath   = messagePath + "/attempt/{attempt}"
	eventTypePath = "event-type/{name}"
)

type (
	request = httpapi.Request
	noInput = httpapi.NoInput
)

// listRoutes returns every route that needs authentication.
func (a *adapter) listRoutes() []httpapi.Route {
	return []httpapi.Route{
		newReadRoute("app", a.listApplications),
		newMixedRoute("POST app", http.StatusCreated, a.createApplication),
		newReadRoute(appPath, a.getApplication),
		newWriteRoute("PUT app/{reference}", http.StatusOK, a.upsertApplication),
		newWriteRoute("PATCH "+appPath, http.StatusOK, a.patchApplication),
		newNoContentRoute("DELETE "+appPath, a.deleteApplication),

		newReadRoute(appPath+"/endpoint", a.listEndpoints),
		newWriteRoute("POST "+appPath+"/endpoint", http.StatusCreated, a.createEndpoint),
		newReadRoute(endpointPath, a.getEndpoint),
		newWriteRoute("PUT "+endpointPath, http.StatusOK, a.upsertEndpoint),
		newWriteRoute("PATCH "+endpointPath, http.StatusOK, a.patchEndpoint),
		newNoContentRoute("DELETE "+endpointPath, a.deleteEndpoint),
		newReadRoute(endpointPath+"/secret", a.getSecret),
		newWriteRoute("POST "+endpointPath+"/secret/rotate", http.StatusOK, a.rotateSecret),
		newReadRoute(endpointPath+"/headers", a.getHeaders),
		newNoContentRoute("PUT "+endpointPath+"/headers", a.replaceHeaders),
		newNoContentRoute("PATCH "+endpointPath+"/headers", a.patchHeaders),
		newReadRoute(endpointPath+"/stats", a.getEndpointStats),
		newWriteRoute("POST "+endpointPath+"/send-example", http.StatusOK, a.sendExample),
		newWriteRoute("POST "+endpointPath+"/recover", http.StatusAccepted, a.recoverFailed),
		newWriteRoute("POST "+endpointPath+"/replay-missing", http.StatusAccepted, a.replayMissing),
		newWriteRoute("POST "+endpointPath+"/bulk-replay", http.StatusAccepted, a.replayInBulk),

		newReadRoute("event-type", a.listEventTypes),
		newWriteRoute("POST event-type", http.StatusCreated, a.createEventType),
		newReadRoute(eventTypePath, a.getEventType),
		newWriteRoute("PUT "+eventTypePath, http.StatusOK, a.upsertEventType),
		newWriteRoute("PATCH "+eventTypePath, http.StatusOK, a.patchEventType),
		newMixedRoute("DELETE "+eventTypePath, http.StatusNoContent, a.deleteEventType),

		newReadRoute(appPath+"/msg", a.listMessages),
		newWriteRoute("POST app/{reference}/msg", http.StatusAccepted, a.createMessage).WithBodyClass(httpapi.EventBody),
		newReadRoute(messagePath, a.getMessage),
		newNoContentRoute("DELETE "+messagePath+"/content", a.expungeMessage),
		newWriteRoute("POST "+appPath+"/msg/bulk-expunge", http.StatusOK, a.expungeMessages),

		newReadRoute(appPath+"/attempt/endpoint/{endpoint}", a.listEndpointAttempts),
		newReadRoute(appPath+"/attempt/msg/{message}", a.listMessageAttempts),
		newReadRoute(endpointPath+"/msg", a.listAttemptedMessages),
		newReadRoute(messagePath+"/endpoint", a.listAttemptedEndpoints),
		newReadRoute(attemptPath, a.getAttempt),
		newNoContentRoute("DELETE "+attemptPath+"/content", a.expungeAttempt),
		newWriteRoute("POST "+messagePath+"/endpoint/{endpoint}/resend", http.StatusAccepted, a.resendMessage),

		newWriteRoute("POST auth/app-portal-access/{reference}", http.StatusOK, a.createPortalAccess),
		newNoContentRoute("POST auth/"+appPath+"/expire-all", a.expirePortalAccess),
		newNoContentRoute("POST auth/logout", a.revokePortalToken),

		// Svix's server still serves these deprecated paths.
		newReadRoute(messagePath+"/attempt", a.listMessageAttempts),
		newReadRoute(messagePath+"/endpoint/{endpoint}/attempt", a.listMessageAttempts),
		newWriteRoute("POST auth/dashboard-access/{reference}", http.StatusOK, a.createPortalAccess),
	}
}

func newReadRoute[Query, Response any](path string, handler func(*request, Query) (Response, error)) httpapi.Route {
	return httpapi.NewQueryRoute("GET "+PathPrefix+path, "", "", handler)
}

// newMixedRoute applies Svix's idempotency rule: a key is scoped to the token and the URL, and the body is not compared.
func newMixedRoute[Query, Body, Response any](pattern string, status int, handler func(*request, Query, Body) (Response, error)) httpapi.Route {
	return httpapi.NewMixedRoute(strings.Replace(pattern, " ", " "+PathPrefix, 1), status, func(r *request, query Query, body Body) (Response, error) {
		if idempotency := r.Caller.Idempotency; idempotency != nil {
			idempotency.Path, idempotency.Body = r.Caller.ID+" "+r.URL.Path+"?"+r.URL.RawQuery, nil
		}
		return handler(r, query, body)
	})
}

func newWriteRoute[Body, Response any](pattern string, status int, handler func(*request, Body) (Response, error)) httpapi.Route {
	return newMixedRoute(pattern, status, func(r *request, _ noInput, body Body) (Response, error) { return handler(r, body) })
}

func newNoContentRoute[Body any](pattern string, handler func(*request, Body) error) httpapi.Route {
	return newWriteRoute(pattern, http.StatusNoContent, func(r *request, body Body) (any, error) { return nil, handler(r, body) })
}
