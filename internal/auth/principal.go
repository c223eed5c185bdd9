// Package auth identifies who makes a request: principals, roles, API keys and sessions.
package auth

import (
	"cmp"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// A PrincipalKind says how a principal was authenticated.
type PrincipalKind string

// The kinds of principal.
const (
	KindRootKey PrincipalKind = "root_key" // the admin key in the settings
	KindAPIKey  PrincipalKind = "api_key"
	KindSession PrincipalKind = "session"
	KindSource  PrincipalKind = "source" // an event source, such as the outbox
	KindSystem  PrincipalKind = "system" // the server itself
)

// A Principal is an authenticated actor.
type Principal struct {
	Kind PrincipalKind
	// ID is the name of a source, or the id of an API key. For a session it identifies the key that created the session.
	ID   string
	Role tidings.Role
	// BoundTenant, if not empty, is the only tenant that the principal may access.
	BoundTenant string
	// Description is that of the API key, or of the key that created the session.
	Description string
	// SessionActor is the actor of a link or session.
	SessionActor string
	// IssuerRole, if not empty, is the role of the key or user that a link or session derives from. It limits the permissions of Role.
	IssuerRole tidings.Role
}

// GetActor returns the name of the principal in the audit log. A console session has the name of the key or user that signed in.
func (p Principal) GetActor() string {
	switch p.Kind {
	case KindRootKey:
		return "admin-key"
	case KindAPIKey:
		return "key:" + p.ID
	case KindSession:
		return cmp.Or(p.SessionActor, "session") // empty if an earlier release stored it
	case KindSource:
		return "source:" + p.ID
	case KindSystem:
		return store.SystemActor
	default:
		return "anonymous"
	}
}

// IsAdmin reports whether the principal may perform every operation.
func (p Principal) IsAdmin() bool { return p.Role == tidings.RoleAdmin }

// A Caller is a principal and the context of one request.
type Caller struct {
	Principal
	// Tenant is the tenant that the operation applies to: BoundTenant, or the one named in the request. It can be empty.
	Tenant string
	// Traceparent is the W3C trace context of the request, if it has one.
	Traceparent string
	// IfMatch, if not empty, lists the entity tags of which a destination or tenant must have one to be changed.
	IfMatch string
	// Idempotency is set if the request has an idempotency key.
	Idempotency *domain.IdempotentRequest
}

// NewSystemCaller returns the caller for operations that the server itself starts.
func NewSystemCaller(tenant string) Caller {
	return Caller{Kind: KindSystem, Role: tidings.RoleAdmin, Tenant: tenant}
}

// NewSourceCaller returns the caller for the event source with the given name. It may publish to any tenant.
func NewSourceCaller(name string) Caller {
	return Caller{Kind: KindSource, ID: name, Role: tidings.RolePublisher}
}
