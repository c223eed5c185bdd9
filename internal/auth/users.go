package auth

import (
	"encoding/hex"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/store"
)

// Users are not stored. The parent of a user's links and sessions is this prefix and a keyed hash of the
// settings that gave the role, so that changing those settings ends them, as revoking a key does.
const (
	userParentPrefix    = "oidc:"
	userParentHashLabel = "oidc policy"
)

func computeUserParentID(keyStore *store.Store, userPolicy string) string {
	if userPolicy == "" {
		return ""
	}
	return userParentPrefix + hex.EncodeToString(keyStore.GetKeyring().ComputeHash(userParentHashLabel, userPolicy))
}

// NewUserCaller returns the caller for a user whom the identity provider has authenticated.
func (a *Authenticator) NewUserCaller(name string, role tidings.Role) Caller {
	return Caller{Kind: KindSession, ID: a.userParentID, Role: role, SessionActor: "user:" + name}
}

// IsFromSingleSignOn reports whether a session derives from a user's sign-in, and not from a key.
func (p Principal) IsFromSingleSignOn() bool { return strings.HasPrefix(p.ID, userParentPrefix) }

func (a *Authenticator) isUserPolicyReplaced(key store.Key) bool {
	return strings.HasPrefix(key.Parent, userParentPrefix) && key.Parent != a.userParentID
}
