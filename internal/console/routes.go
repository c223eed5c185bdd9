package console

import (
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/service"
)

// accessPublic is the permission of a route that needs no session.
const accessPublic auth.Permission = ""

type route struct {
	pattern string
	// permission is required to reach the handler. The service checks permissions again.
	permission auth.Permission
	handler    func(*requestContext) error
}

const assetPattern = "GET /assets/{name}"

// A creation form is at /new-x instead of /xs/new, because "new" is a valid resource ID.
var routes = []route{
	{"/", accessPublic, func(*requestContext) error { return domain.NewNotFoundError("page") }},
	{"GET /sign-in", accessPublic, (*requestContext).showSignInForm},
	{"POST /sign-in", accessPublic, (*requestContext).signIn},
	{"GET " + service.LinkPath + "{token}", accessPublic, (*requestContext).showSignInLink},
	{"POST " + service.LinkPath + "{token}", accessPublic, (*requestContext).redeemSignInLink},
	{"GET /oidc/sign-in", accessPublic, (*requestContext).startSingleSignOn},
	{"GET " + service.OIDCCallbackPath, accessPublic, (*requestContext).finishSingleSignOn},
	{"POST /sign-out", accessPublic, (*requestContext).signOut},

	{"GET /{$}", auth.ReadDeliveries, (*requestContext).showOverview},
	{"GET /find", auth.ReadDeliveries, (*requestContext).searchByID},

	{"GET /destinations", auth.ReadDeliveries, (*requestContext).showDestinations},
	{"GET /new-destination", auth.ManageDestinations, (*requestContext).showNewDestinationForm},
	{"POST /new-destination", auth.ManageDestinations, (*requestContext).createDestination},
	{"GET /destinations/{id}", auth.ReadDeliveries, (*requestContext).showDestination},
	{"GET /destinations/{id}/edit", auth.ManageDestinations, (*requestContext).showEditDestinationForm},
	{"POST /destinations/{id}/edit", auth.ManageDestinations, (*requestContext).updateDestination},
	{"POST /destinations/{id}/state", auth.ManageDestinations, (*requestContext).setDestinationState},
	{"POST /destinations/{id}/test", auth.SendDeliveries, (*requestContext).testDestination},
	{"POST /destinations/{id}/rotate", auth.ManageDestinations, (*requestContext).rotateSecret},
	{"POST /destinations/{id}/delete", auth.ManageDestinations, (*requestContext).deleteDestination},

	{"GET /events", auth.ReadEvents, (*requestContext).showEvents},
	{"GET /events/{id}", auth.ReadEvents, (*requestContext).showEvent},
	{"POST /events/{id}/erase", auth.EraseData, (*requestContext).eraseEventData},
	{"GET /attempts", auth.ReadDeliveries, (*requestContext).showAttempts},
	{"GET /conditions", auth.ReadEvents, (*requestContext).showConditions},
	{"GET /deliveries", auth.ReadDeliveries, (*requestContext).showDeliveries},
	{"GET /deliveries/{id}", auth.ReadDeliveries, (*requestContext).showDelivery},
	{"POST /deliveries/{id}/replay", auth.SendDeliveries, (*requestContext).replayDelivery},
	{"POST /deliveries/{id}/dismiss", auth.SendDeliveries, (*requestContext).dismissDelivery},

	{"GET /dead-letters", auth.ReadDeliveries, (*requestContext).showDeadLetters},
	{"GET /new-replay", auth.SendDeliveries, (*requestContext).showReplayForm},
	{"POST /new-replay", auth.SendDeliveries, (*requestContext).startReplayDryRun},
	{"GET /replays/{id}", auth.ReadDeliveries, (*requestContext).showReplay},
	{"POST /replays/{id}/start", auth.SendDeliveries, (*requestContext).startReplay},
	{"POST /replays/{id}/cancel", auth.SendDeliveries, (*requestContext).cancelReplay},

	{"GET /audit-log", auth.ReadDeliveries, (*requestContext).showAuditLog},
	{"GET /alert-email", auth.ReadDeliveries, (*requestContext).showAlertEmail},
	{"POST /alert-email", auth.ManageDestinations, (*requestContext).updateAlertEmails},
	{"POST /alert-email/test", auth.OperateServer, (*requestContext).sendTestEmail},

	{"GET /verify", auth.ReadCatalog, (*requestContext).showVerificationGuide},
	{"GET /event-types", auth.ReadCatalog, (*requestContext).showEventTypes},
	{"GET /new-event-type", auth.ManageEventTypes, (*requestContext).showNewEventTypeForm},
	{"POST /new-event-type", auth.ManageEventTypes, (*requestContext).createEventType},
	{"GET /event-types/{id}", auth.ManageEventTypes, (*requestContext).showEditEventTypeForm},
	{"POST /event-types/{id}", auth.ManageEventTypes, (*requestContext).updateEventType},
	{"POST /event-types/{id}/delete", auth.ManageEventTypes, (*requestContext).deleteEventType},
	{"GET /reference", auth.ReadCatalog, (*requestContext).showAPIReference},
	{"GET /reader-keys", auth.ManageReaderKeys, (*requestContext).showReaderKeys},
	{"POST /reader-keys", auth.ManageReaderKeys, (*requestContext).createReaderKey},
	{"POST /reader-keys/{id}/revoke", auth.ManageReaderKeys, (*requestContext).revokeReaderKey},

	{"GET /tenants", auth.AccessAllTenants, (*requestContext).showTenants},
	{"GET /new-tenant", auth.ManageTenants, (*requestContext).showNewTenantForm},
	{"POST /new-tenant", auth.ManageTenants, (*requestContext).createTenant},
	{"GET /tenants/{id}", auth.ManageTenants, (*requestContext).showEditTenantForm},
	{"POST /tenants/{id}", auth.ManageTenants, (*requestContext).updateTenant},
	{"POST /tenants/{id}/portal-link", auth.CreatePortalLinks, (*requestContext).createPortalLink},
	{"POST /tenants/{id}/delete", auth.ManageTenants, (*requestContext).deleteTenant},
	{"GET /suppressions", auth.EraseData, (*requestContext).showSuppressions},
	{"POST /suppressions", auth.EraseData, (*requestContext).createSuppression},
	{"POST /suppressions/{id}/reverse", auth.EraseData, (*requestContext).reverseSuppression},
	{"POST /dispatch/resume", auth.OperateServer, (*requestContext).resumeDispatch},
	{"GET /invalid-messages", auth.AccessAllTenants, (*requestContext).showInvalidMessages},
	{"POST /invalid-messages", auth.SendDeliveries, (*requestContext).dismissSourceMessages},
	{"GET /invalid-messages/{id}", auth.AccessAllTenants, (*requestContext).showInvalidMessage},
	{"POST /invalid-messages/{id}/dismiss", auth.SendDeliveries, (*requestContext).dismissInvalidMessage},
	{"GET /keys", auth.ManageKeys, (*requestContext).showKeys},
	{"POST /keys", auth.ManageKeys, (*requestContext).createKey},
	{"POST /keys/{id}/revoke", auth.ManageKeys, (*requestContext).revokeKey},
}

// ListRoutePatterns returns the pattern of every route.
func ListRoutePatterns() []string {
	patterns := []string{assetPattern}
	for _, route := range routes {
		patterns = append(patterns, route.pattern)
	}
	return patterns
}
