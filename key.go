package tidings

import "time"

// A Role determines the permissions of a key or a user.
type Role string

// The roles. Tenant, tenant viewer and reader keys always belong to a tenant.
const (
	RoleAdmin        Role = "admin"
	RolePublisher    Role = "publisher"
	RoleTenant       Role = "tenant"
	RoleReader       Role = "reader"
	RoleMetrics      Role = "metrics"
	RoleBackend      Role = "backend"
	RoleSupport      Role = "support"
	RoleViewer       Role = "viewer"
	RoleTenantViewer Role = "tenant_viewer"
)

// Roles returns every role.
func Roles() []Role {
	return []Role{RoleAdmin, RoleBackend, RoleSupport, RoleViewer, RolePublisher, RoleTenant, RoleTenantViewer, RoleReader, RoleMetrics}
}

// A NewKey describes an API key to create.
type NewKey struct {
	Role        Role      `json:"role" enum:"admin,backend,support,viewer,publisher,tenant,tenant_viewer,reader,metrics"`
	Description string    `json:"description,omitzero"`
	ExpiresAt   time.Time `json:"expiresAt,omitzero"`
}

// A Key is an API key.
type Key struct {
	ID     string `json:"id"`
	Key    string `json:"key,omitzero" doc:"Returned only in the response that creates it."`
	Tenant string `json:"tenant,omitzero"`
	NewKey
	CreatedAt time.Time `json:"createdAt"`
}

// A NewPortalLink describes a portal link to create.
type NewPortalLink struct {
	ReadOnly bool `json:"readOnly,omitzero" doc:"The session has the role tenant_viewer: it changes nothing and sees no secret."`
}

// A PortalLink is a single-use sign-in link for one tenant's portal.
type PortalLink struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expiresAt"`
}
