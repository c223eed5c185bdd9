package profile_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
)

func TestParseSecret_EachFormat_AcceptsOnlyValidSecrets(t *testing.T) {
	for _, c := range []struct {
		profile, secret string
		isValid         bool
	}{
		{"standard", previousSecret, true},
		{"standard", strings.TrimPrefix(secret, "whsec_"), true},
		{"standard", "whsec_AAECAwQFBgcICQoLDA0ODw", true},
		{"standard", "whsec_c2hvcnQ=", false},
		{"standard", "whsec_not base64, though long enough", false},
		{"standard", secret + "\n", false},
		{"standard", privateKey, false},
		{"mosaic", "8 chars!", true},
		{"mosaic", "7 chars", false},
		{"mosaic", "         ", false},
		{"mosaic", "CANARY\xff\xfe", false},
		{"mosaic", strings.Repeat("x", 1025), false},
		{"standard-ed25519", "whsk_6Xb/dCcHpPea21PS1N9VY/NZW723CEc77N4rJCubMbc=", true},
		{"standard-ed25519", strings.Replace(privateKey, "6Xb", "7Xb", 1), false},
		{"standard-ed25519", publicKey, false},
		{"standard-ed25519", secret, false},
	} {
		_, err := getBuiltin(t, c.profile).ParseSecret(c.secret)
		if (err == nil) != c.isValid || err != nil && strings.Contains(err.Error(), c.secret) {
			t.Errorf("profile=%s secret=%.40q: err=%v, expected isValid=%t and no secret in the error", c.profile, c.secret, err, c.isValid)
		}
	}
	for _, p := range profile.ListBuiltins() {
		for _, empty := range []string{"", p.Secret.Prefix, p.Secret.PublicPrefix} {
			if _, err := p.ParseVerifyingKey(empty); err == nil {
				t.Errorf("profile=%s: ParseVerifyingKey(%q) succeeded, expected an error", p.Name, empty)
			}
		}
		if first, second := p.NewSecret(), p.NewSecret(); first == second {
			t.Errorf("profile=%s: NewSecret returned the same secret twice", p.Name)
		}
	}
}

func TestKey_FormattedOrLogged_IsRedacted(t *testing.T) {
	key := parseKeys(t, getBuiltin(t, "mosaic"), "CANARY-CANARY")[0]
	testutil.AssertEqual(t, "public key", key.GetPublicKey(), "")
	var output bytes.Buffer
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
		testutil.AssertEqual(t, verb, fmt.Sprintf(verb, key), "[redacted]")
		fmt.Fprintf(&output, verb, struct{ unexported profile.Key }{key})
	}
	slog.New(slog.NewJSONHandler(&output, nil)).Info("", "key", key, "keys", []profile.Key{key})
	for _, encodedKey := range []string{"CANARY", "67 65 78", "0x43, 0x41", "43414e41"} {
		if strings.Contains(output.String(), encodedKey) {
			t.Errorf("output contains key bytes as %q: %s", encodedKey, &output)
		}
	}
}

func TestParseSecret_UnpaddedOrURLSafe_DerivesSameKey(t *testing.T) {
	p := getBuiltin(t, "standard")
	renderSignedHeaders := func(secret string) string {
		return fmt.Sprint(p.RenderRequest(newMessage("a", `{}`), parseKeys(t, p, secret)).Header)
	}
	expected := renderSignedHeaders("whsec_++++////AAECAwQFBgcICQ==")
	for _, secret := range []string{"whsec_++++////AAECAwQFBgcICQ", "whsec_----____AAECAwQFBgcICQ==", "whsec_----____AAECAwQFBgcICQ"} {
		testutil.AssertEqual(t, secret, renderSignedHeaders(secret), expected)
	}
}
