package oidc

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/invisible"
)

// Settings configure single sign-on. It is off if Issuer is empty.
type Settings struct {
	Issuer      string        `name:"oidc-issuer" env:"TIDINGS_OIDC_ISSUER" placeholder:"URL" help:"Sign in to the console through this OpenID Connect provider."`
	ClientID    string        `name:"oidc-client-id" env:"TIDINGS_OIDC_CLIENT_ID" placeholder:"ID" help:"The client's id. Its secret is read from TIDINGS_OIDC_CLIENT_SECRET, or the _FILE variant."`
	Roles       []RoleMapping `name:"oidc-role" env:"TIDINGS_OIDC_ROLE" placeholder:"GROUP=ROLE" help:"Give a group's members the role admin, backend, support or viewer. Repeatable."`
	GroupsClaim string        `name:"oidc-groups-claim" env:"TIDINGS_OIDC_GROUPS_CLAIM" default:"groups" help:"The claim that lists a user's groups. Dots select a nested claim."`
	Scopes      []string      `name:"oidc-scope" env:"TIDINGS_OIDC_SCOPE" placeholder:"SCOPE" help:"A scope to request with openid. Repeatable. Default: those of email, profile and groups that the provider supports."`

	DisableKeySignIn bool `env:"TIDINGS_DISABLE_KEY_SIGN_IN" help:"Allow only single sign-on to the console. The API and portal links are not affected."`
}

// rolesByPrecedence are the roles that a user can have. A member of several groups gets the first that applies.
var rolesByPrecedence = []tidings.Role{tidings.RoleAdmin, tidings.RoleBackend, tidings.RoleSupport, tidings.RoleViewer}

// A RoleMapping gives a role to the members of a group.
type RoleMapping struct {
	Group string
	Role  tidings.Role
}

// UnmarshalText implements encoding.TextUnmarshaler. The group can contain "=", as an LDAP name does.
func (m *RoleMapping) UnmarshalText(text []byte) error {
	group, role, _ := strings.CutLast(string(text), "=")
	m.Group, m.Role = invisible.TrimText(group), tidings.Role(invisible.TrimText(role))
	if m.Group == "" || !slices.Contains(rolesByPrecedence, m.Role) {
		return fmt.Errorf("%q is not GROUP=ROLE with the role admin, backend, support or viewer", text)
	}
	return nil
}

// ValidateValues checks the settings without contacting the provider.
func (s Settings) ValidateValues(clientSecret string) error {
	switch {
	case s.Issuer == "" && s.DisableKeySignIn:
		return errors.New("--disable-key-sign-in requires --oidc-issuer: otherwise nobody could sign in to the console")
	case s.Issuer == "" && (s.ClientID != "" || clientSecret != "" || len(s.Roles) > 0):
		return errors.New("--oidc-client-id, --oidc-role and TIDINGS_OIDC_CLIENT_SECRET require --oidc-issuer")
	case s.Issuer == "":
		return nil
	case !isSecureURL(s.Issuer) || strings.ContainsAny(s.Issuer, "?#@") || strings.Contains(s.Issuer, "/.well-known/"):
		return errors.New("--oidc-issuer must be like https://id.example.com/realms/staff, without /.well-known/openid-configuration; http:// is only for loopback")
	case s.ClientID == "":
		return errors.New("--oidc-issuer requires --oidc-client-id")
	case len(s.Roles) == 0:
		return errors.New("--oidc-issuer requires at least one --oidc-role GROUP=ROLE, because a user with no mapped group is refused")
	case s.GroupsClaim == "":
		return errors.New("--oidc-groups-claim must not be empty")
	}
	return nil
}

// isSecureURL reports whether rawURL uses TLS or stays on this host.
func isSecureURL(rawURL string) bool {
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.Host == "" {
		return false
	}
	address, _ := netip.ParseAddr(parsed.Hostname())
	return parsed.Scheme == "https" || (parsed.Scheme == "http" && (address.IsLoopback() || parsed.Hostname() == "localhost"))
}

// selectRole returns "" if none of groups is mapped.
func (s Settings) selectRole(groups []string) tidings.Role {
	for _, role := range rolesByPrecedence {
		if slices.ContainsFunc(s.Roles, func(m RoleMapping) bool { return m.Role == role && slices.Contains(groups, m.Group) }) {
			return role
		}
	}
	return ""
}

// DescribePolicy returns a text that changes with every setting that determines a user's role, and with nothing else.
// It is empty if c is nil.
func (c *Client) DescribePolicy() string {
	if c == nil {
		return ""
	}
	s := c.Settings
	mappings := make([]string, len(s.Roles))
	for i, mapping := range s.Roles {
		mappings[i] = mapping.Group + "=" + string(mapping.Role)
	}
	slices.Sort(mappings)
	return fmt.Sprintf("%q", append(mappings, s.Issuer, s.ClientID, s.GroupsClaim))
}
