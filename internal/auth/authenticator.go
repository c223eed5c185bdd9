package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"strings"

	"golang.org/x/time/rate"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// An Authenticator issues and verifies API keys, sign-in links and sessions. It is safe for concurrent use.
// Methods that take a *store.Tx require that the transaction holds the installation lock.
type Authenticator struct {
	store            *store.Store
	rootKey          string
	rootKeyHash      secretHash
	userParentID     string // empty if single sign-on is off
	apiKeys          apiKeyCache
	scrapes          scrapeAuthCache
	anonymousEntries *rate.Limiter
}

// NewAuthenticator returns an Authenticator that accepts rootKey and the keys in keyStore.
// userPolicy describes the settings that give users their roles. It is empty if single sign-on is off.
func NewAuthenticator(keyStore *store.Store, rootKey, userPolicy string) *Authenticator {
	return &Authenticator{store: keyStore, rootKey: rootKey, rootKeyHash: hashSecret(rootKey),
		userParentID: computeUserParentID(keyStore, userPolicy), anonymousEntries: rate.NewLimiter(1, 60)}
}

// AllowAnonymousAuditEntry limits the audit entries of unidentified clients to 60 per minute, so that they cannot fill the database.
func (a *Authenticator) AllowAnonymousAuditEntry() bool {
	return a.anonymousEntries.AllowN(a.store.GetTime(), 1)
}

// NewSecret returns a random key. Its prefix lets secret scanners find it.
func NewSecret() string { return "tdk_" + strings.ToLower(rand.Text()+rand.Text()[:14]) }

type secretHash = [sha256.Size]byte

// hashSecret needs no salt or key stretching, because secrets are long and random.
func hashSecret(secret string) secretHash { return sha256.Sum256([]byte(secret)) }

// AuthenticateKey returns the caller that secret identifies: the root key or an API key.
func (a *Authenticator) AuthenticateKey(ctx context.Context, secret string) (Caller, error) {
	hash := hashSecret(secret)
	if subtle.ConstantTimeCompare(hash[:], a.rootKeyHash[:]) == 1 {
		return Caller{Kind: KindRootKey, Role: tidings.RoleAdmin}, nil
	}
	key, err := a.apiKeys.getOrLoad(hash, func() (store.Key, error) {
		return a.store.NewReader(ctx).GetKey(hash[:], store.PurposeAPI)
	})
	return a.resolveCaller(key, err)
}

// resolveCaller converts the result of a key lookup to a caller. A missing, expired or orphaned key is unauthorized.
func (a *Authenticator) resolveCaller(key store.Key, lookupErr error) (Caller, error) {
	if lookupErr != nil && !store.IsNotFound(lookupErr) {
		return Caller{}, lookupErr
	}
	if lookupErr != nil || a.isExpired(key) || a.isRootParentReplaced(key) || a.isUserPolicyReplaced(key) {
		return Caller{}, domain.NewProblem(tidings.CodeUnauthorized, "the key is unknown, expired or revoked")
	}
	kind := KindSession
	if key.Purpose == store.PurposeAPI {
		kind = KindAPIKey
	}
	return Caller{Kind: kind, ID: cmp.Or(key.Parent, key.ID), Role: key.Role, BoundTenant: key.Tenant, Tenant: key.Tenant,
		Description: key.Description, SessionActor: key.Actor, IssuerRole: key.IssuerRole}, nil
}

func (a *Authenticator) isExpired(key store.Key) bool {
	return !key.ExpiresAt.IsZero() && !key.ExpiresAt.After(a.store.GetTime())
}

// IssueAPIKey stores a new API key, bound to tenant unless that is empty. The result includes the secret.
func (a *Authenticator) IssueAPIKey(tx *store.Tx, tenant string, input tidings.NewKey) tidings.Key {
	return a.insertKey(tx, store.Key{Purpose: store.PurposeAPI, Tenant: tenant, NewKey: input})
}

// insertKey stores key under the hash of a new secret, and returns it with that secret.
func (a *Authenticator) insertKey(tx *store.Tx, key store.Key) tidings.Key {
	secret := NewSecret()
	hash := hashSecret(secret)
	key.ID, key.CreatedAt, key.Key.Key = cmp.Or(key.ID, domain.NewID()), a.store.GetTime(), secret
	tx.InsertKey(hash[:], key)
	return key.Key
}
