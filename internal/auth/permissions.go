package auth

import (
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

// A Permission is a class of operations. Each service operation requires one, and console templates query them by value.
type Permission string

// The permissions.
const (
	PublishEvents Permission = "events.publish" // also reports conditions
	ReadCatalog   Permission = "catalog.read"   // event types and profiles
	ReadEvents    Permission = "events.read"    // also the feed and conditions
	// ReadDeliveries also covers destinations, replays, statistics and the settings of an accessible tenant.
	ReadDeliveries     Permission = "deliveries.read"
	SendDeliveries     Permission = "deliveries.send" // tests, replays and dismissals
	ManageDestinations Permission = "destinations.manage"
	// ReadSecrets covers signing secrets, signatures, and the query of a destination's URL.
	ReadSecrets Permission = "secrets.read"
	// OverrideDestinationLimits covers a destination's profile, timeout, retry policy and concurrency above the default.
	OverrideDestinationLimits Permission = "destinations.override"
	// AccessAllTenants distinguishes the operator's staff from customers. It also covers listing tenants and signing in to the console.
	AccessAllTenants  Permission = "tenants.access"
	ManageTenants     Permission = "tenants.manage"
	ManageEventTypes  Permission = "catalog.manage"
	CreatePortalLinks Permission = "links.create"
	ReadAuditLog      Permission = "audit.read" // every entry; ReadDeliveries covers those about destinations
	ReadMetrics       Permission = "metrics.read"
	ManageKeys        Permission = "keys.manage"
	// ManageReaderKeys covers only the keys that read one tenant's events.
	ManageReaderKeys Permission = "reader_keys.manage"
	// EraseData covers suppressions, erasures, and reading what a suppression hides.
	EraseData Permission = "data.erase"
	// OperateServer covers the state of the whole installation, such as resuming dispatch.
	OperateServer Permission = "server.operate"
)

// permissionsByRole is the only place that grants permissions.
var permissionsByRole = map[tidings.Role][]Permission{
	tidings.RoleAdmin: {ReadCatalog, ReadEvents, ReadDeliveries, AccessAllTenants, ReadAuditLog, SendDeliveries, ManageDestinations,
		ReadSecrets, OverrideDestinationLimits, PublishEvents, ManageTenants, ManageEventTypes, CreatePortalLinks,
		ReadMetrics, ManageKeys, ManageReaderKeys, EraseData, OperateServer},
	tidings.RoleBackend: {ReadCatalog, ReadEvents, ReadDeliveries, AccessAllTenants, SendDeliveries, ManageDestinations,
		ReadSecrets, OverrideDestinationLimits, PublishEvents, ManageTenants, ManageEventTypes, CreatePortalLinks},
	tidings.RoleSupport:      {ReadCatalog, ReadEvents, ReadDeliveries, AccessAllTenants, ReadAuditLog, SendDeliveries},
	tidings.RoleViewer:       {ReadCatalog, ReadEvents, ReadDeliveries, AccessAllTenants, ReadAuditLog},
	tidings.RoleTenant:       {ReadCatalog, ReadEvents, ReadDeliveries, SendDeliveries, ManageDestinations, ReadSecrets, ManageReaderKeys},
	tidings.RoleTenantViewer: {ReadCatalog, ReadEvents, ReadDeliveries},
	tidings.RoleReader:       {ReadCatalog, ReadEvents},
	tidings.RolePublisher:    {PublishEvents, ReadCatalog},
	tidings.RoleMetrics:      {ReadMetrics},
}

// IsDefined reports whether p is one of the permissions.
func (p Permission) IsDefined() bool { return slices.Contains(permissionsByRole[tidings.RoleAdmin], p) }

// HasPermission reports whether the principal's role grants permission.
// A link or session never has a permission that its issuer lacks, so that no role can escalate through one.
func (p Principal) HasPermission(permission Permission) bool {
	return slices.Contains(permissionsByRole[p.Role], permission) && (p.IssuerRole == "" || slices.Contains(permissionsByRole[p.IssuerRole], permission))
}

// RequirePermission returns a forbidden problem unless the principal's role grants permission.
func (p Principal) RequirePermission(permission Permission) error {
	if !p.HasPermission(permission) {
		return domain.NewProblem(tidings.CodeForbidden, "the role %s may not do this: it lacks the permission %s", p.Role, permission)
	}
	return nil
}

// RequiresTenant reports whether a key with role must belong to a tenant.
func RequiresTenant(role tidings.Role) bool {
	principal := Principal{Role: role}
	return principal.HasPermission(ReadEvents) && !principal.HasPermission(AccessAllTenants)
}

// ForbidsTenant reports whether a key with role cannot belong to a tenant.
func ForbidsTenant(role tidings.Role) bool {
	principal := Principal{Role: role}
	return principal.HasPermission(AccessAllTenants) || principal.HasPermission(ReadMetrics)
}
