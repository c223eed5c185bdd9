package auth

import (
	"cmp"
	"context"
	"encoding/hex"
	"strings"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/store"
)

const (
	linkLifetime    = 15 * time.Minute
	sessionLifetime = 12 * time.Hour

	// The stored parent of a link or session that the root key created is this prefix and a keyed hash with this label.
	rootParentPrefix    = "settings:"
	rootParentHashLabel = "admin key"
)

// A Session is a signed-in browser.
type Session struct {
	Token     string
	ExpiresAt time.Time
}

// A Link is a single-use token that can be redeemed for a session.
type Link struct {
	Token     string
	ExpiresAt time.Time
}

// IssueLink stores a link with id that signs in to the tenant of issuer with role.
func (a *Authenticator) IssueLink(tx *store.Tx, issuer Caller, id string, role tidings.Role) (Link, error) {
	link := store.Key{ID: id, Purpose: store.PurposeLink, Role: role, Actor: issuer.GetActor()}
	if RequiresTenant(role) {
		link.Actor = "portal:" + id
	}
	key, err := a.insertChildKey(tx, issuer, link, linkLifetime)
	return Link{Token: key.Key, ExpiresAt: key.ExpiresAt}, err
}

// AuthenticateLink returns the caller that the link's session would have, without consuming the link.
func (a *Authenticator) AuthenticateLink(ctx context.Context, token string) (Caller, error) {
	return a.authenticateChildKey(ctx, token, store.PurposeLink)
}

// RedeemLink consumes a link and stores its session.
func (a *Authenticator) RedeemLink(tx *store.Tx, token string) (Session, error) {
	hash := hashSecret(token)
	caller, err := a.resolveCaller(tx.ConsumeKey(hash[:], store.PurposeLink))
	if err != nil {
		return Session{}, err
	}
	return a.IssueSession(tx, caller)
}

// IssueSession stores a session with the role and tenant of caller.
func (a *Authenticator) IssueSession(tx *store.Tx, caller Caller) (Session, error) {
	session := store.Key{Purpose: store.PurposeSession, Role: caller.Role, Actor: caller.GetActor(), Description: caller.Description}
	key, err := a.insertChildKey(tx, caller, session, sessionLifetime)
	return Session{Token: key.Key, ExpiresAt: key.ExpiresAt}, err
}

// AuthenticateSession returns the caller that a session token identifies.
func (a *Authenticator) AuthenticateSession(ctx context.Context, token string) (Caller, error) {
	return a.authenticateChildKey(ctx, token, store.PurposeSession)
}

// DeleteSession deletes the session with the given token, if it exists.
func (a *Authenticator) DeleteSession(tx *store.Tx, token string) error {
	hash := hashSecret(token)
	if _, err := tx.ConsumeKey(hash[:], store.PurposeSession); !store.IsNotFound(err) {
		return err
	}
	return nil
}

// authenticateChildKey accepts a link or session only while its parent key is valid.
func (a *Authenticator) authenticateChildKey(ctx context.Context, token string, purpose store.Purpose) (Caller, error) {
	hash, reader := hashSecret(token), a.store.NewReader(ctx)
	caller, err := a.resolveCaller(reader.GetKey(hash[:], purpose))
	if err != nil {
		return Caller{}, err
	}
	if _, err := a.getParentExpiry(reader, a.getParentID(caller.Principal)); err != nil {
		return Caller{}, err
	}
	return caller, nil
}

// insertChildKey stores a link or session that expires no later than the key of issuer.
func (a *Authenticator) insertChildKey(tx *store.Tx, issuer Caller, key store.Key, lifetime time.Duration) (tidings.Key, error) {
	// The parent is read under the lock, because it may have been revoked since issuer was authenticated.
	parentID := a.getParentID(issuer.Principal)
	parentExpiresAt, err := a.getParentExpiry(tx.Reader, parentID)
	if err != nil {
		return tidings.Key{}, err
	}
	key.Parent, key.Tenant, key.ExpiresAt = parentID, issuer.Tenant, a.store.GetTime().Add(lifetime)
	key.IssuerRole = cmp.Or(issuer.IssuerRole, issuer.Role)
	if !parentExpiresAt.IsZero() && parentExpiresAt.Before(key.ExpiresAt) {
		key.ExpiresAt = parentExpiresAt
	}
	return a.insertKey(tx, key), nil
}

// getParentExpiry returns the zero time if the key parentID never expires, and an unauthorized problem if it is expired or revoked.
func (a *Authenticator) getParentExpiry(reader store.Reader, parentID string) (time.Time, error) {
	if strings.HasPrefix(parentID, rootParentPrefix) || strings.HasPrefix(parentID, userParentPrefix) {
		return time.Time{}, nil
	}
	parent, err := reader.GetAPIKeyByID(parentID)
	_, err = a.resolveCaller(parent, err)
	return parent.ExpiresAt, err
}

// getParentID returns the stored parent of the links and sessions that issuer creates.
func (a *Authenticator) getParentID(issuer Principal) string {
	if issuer.Kind == KindAPIKey || issuer.Kind == KindSession {
		return issuer.ID
	}
	return a.computeRootParentID()
}

func (a *Authenticator) computeRootParentID() string {
	return rootParentPrefix + hex.EncodeToString(a.store.GetKeyring().ComputeHash(rootParentHashLabel, a.rootKey))
}

// isRootParentReplaced reports whether key was created by a root key that is no longer the one in the settings.
func (a *Authenticator) isRootParentReplaced(key store.Key) bool {
	return strings.HasPrefix(key.Parent, rootParentPrefix) && key.Parent != a.computeRootParentID()
}
