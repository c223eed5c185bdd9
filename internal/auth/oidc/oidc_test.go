package oidc

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
)

func TestRoleMapping_Text_IsSplitAtLastEqualsSign(t *testing.T) {
	var mapping RoleMapping
	testutil.RequireNoError(t, mapping.UnmarshalText([]byte(" cn=ops,dc=example = support ")))
	testutil.AssertEqual(t, "mapping", mapping, RoleMapping{"cn=ops,dc=example", tidings.RoleSupport})
	for _, text := range []string{"ops", "=admin", "ops=", "ops=tenant", "ops=publisher"} {
		if mapping.UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestValidateValues_IncompleteOrUnsafeSettings_NameTheFlag(t *testing.T) {
	roles := []RoleMapping{{"ops", tidings.RoleAdmin}}
	for expected, settings := range map[string]Settings{
		"--disable-key-sign-in requires": {DisableKeySignIn: true},
		"require --oidc-issuer":          {Roles: roles},
		"only for loopback":              {Issuer: "http://id.example.com", ClientID: "a", Roles: roles},
		"without /.well-known":           {Issuer: "https://id.example.com/.well-known/openid-configuration", ClientID: "a", Roles: roles},
		"requires --oidc-client-id":      {Issuer: "https://id.example.com", Roles: roles},
		"at least one --oidc-role":       {Issuer: "https://id.example.com", ClientID: "a"},
	} {
		if err := settings.ValidateValues(""); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%+v: error=%v, expected one that contains %q", settings, err, expected)
		}
	}
}

func TestGetStrings_NestedOrDottedClaim_IsFound(t *testing.T) {
	var claims claimSet
	testutil.RequireNoError(t, json.Unmarshal([]byte(`{"realm_access":{"roles":["a","b"]},"https://example.com/groups":"c","count":1}`), &claims))
	for path, expected := range map[string]string{"realm_access.roles": "a b", "https://example.com/groups": "c", "realm_access": "", "count.x": ""} {
		testutil.AssertEqual(t, path, strings.Join(claims.getStrings(path), " "), expected)
	}
}
