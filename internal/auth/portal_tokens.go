package auth

import (
	"context"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// A PortalGrant describes a portal token: a short-lived bearer token for one tenant, meant for a browser.
type PortalGrant struct {
	Role     tidings.Role
	Lifetime time.Duration
	// Label lets the token be expired apart from the tenant's other tokens.
	Label string
	// FeatureFlags make visible the event types that have one of them.
	FeatureFlags []string
}

// IssuePortalToken stores a token with id for the tenant of issuer, and a link whose session ends with that token.
func (a *Authenticator) IssuePortalToken(tx *store.Tx, issuer Caller, id string, grant PortalGrant) (token string, link Link, err error) {
	key := store.Key{ID: id, Purpose: store.PurposePortalToken, Role: grant.Role, Description: grant.Label, Actor: "portal:" + id}
	stored, err := a.insertChildKey(tx, issuer, key, grant.Lifetime)
	if err != nil {
		return "", Link{}, err
	}
	if len(grant.FeatureFlags) > 0 {
		tx.SetFeatureFlags(stored.ID, grant.FeatureFlags)
	}
	link, err = a.IssueLink(tx, Caller{Kind: KindSession, ID: stored.ID, Role: issuer.Role, Tenant: issuer.Tenant}, domain.NewID(), grant.Role)
	return stored.Key, link, err
}

// AuthenticatePortalToken returns the caller that token identifies. Its ID is the token's, as for the sessions of its link.
func (a *Authenticator) AuthenticatePortalToken(ctx context.Context, token string) (Caller, error) {
	hash := hashSecret(token)
	key, err := a.store.NewReader(ctx).GetKey(hash[:], store.PurposePortalToken)
	caller, err := a.resolveCaller(key, err)
	if err != nil {
		return Caller{}, err
	}
	caller.ID = key.ID
	return caller, nil
}
