package profile_test

import (
	"testing"
	"time"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
)

const (
	privateKey = "whsk_6Xb/dCcHpPea21PS1N9VY/NZW723CEc77N4rJCubMbfVKIDij2HKpMKkioLlX0dRqSKJp4AJ6p9lMicMFs6Kvg=="
	publicKey  = "whpk_1SiA4o9hyqTCpIqC5V9HUakiiaeACeqfZTInDBbOir4="
)

// All vectors are published by their vendors, except Stripe's, which was computed with Python's hmac.
func TestSignBody_VendorVectors_MatchAndVerify(t *testing.T) {
	slack := parseProfile(t, `{event: $data, retry: {delays: []}, headers: {X-Slack-Request-Timestamp: $timestamp},
    signature: {header: X-Slack-Signature, signed: "v0:$timestamp:$body", prefix: v0=}}`)
	for _, vector := range []struct {
		p                        *profile.Profile
		secret, id, target, body string
		unixTime                 int64
		header, expected         string
	}{
		{getBuiltin(t, "standard"), secret, "msg_p5jXN8AQM9LWM0D4loKWxJek", "", `{"test": 2432232314}`, 1614265330,
			"webhook-signature", "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="},
		{getBuiltin(t, "standard-ed25519"), privateKey, "msg_p5jXN8AQM9LWM0D4loKWxJek", "", `{"test": 2432232314}`, 1614265330,
			"webhook-signature", "v1a,hnO3f9T8Ytu9HwrXslvumlUpqtNVqkhqw/enGzPCXe5BdqzCInXqYXFymVJaA7AZdpXwVLPo3mNl8EM+m7TBAg=="},
		{getBuiltin(t, "svix"), previousSecret, "msg_loFOjxBNrRLzqYUf", "", `{"event_type":"ping","data":{"success":true}}`, 1731705121,
			"svix-signature", "v1,rAvfW3dJ/X/qxhsaXPOyyCGmRKsaKWcsNccKXlIktD0="},
		{getBuiltin(t, "github"), "It's a Secret to Everybody", "", "", "Hello, World!", 0,
			"X-Hub-Signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"},
		{getBuiltin(t, "shopify"), "test_secret_key", "", "", `{"foo": "bar"}`, 0,
			"X-Shopify-Hmac-Sha256", "B23tXN681gZ0qIWNRrgtzBE9XSDo5yaUu6wfmhu3a7g="},
		{getBuiltin(t, "stripe"), "whsec_test_secret", "", "", `{"id":"evt_1"}`, 1700000000,
			"Stripe-Signature", "t=1700000000,v1=248a374f50f943a28b0f6ab50faf9a7e7e29b710fa26df9fb1618b9bf8ea9c9a"},
		{getBuiltin(t, "mosaicdeck"), "whs_test_3c8e1f5a9b2d4e6f7a8b9c0d1e2f3a4b", "", "/hooks/sitedeck", `{"id":"ae_01J9Z","rule":"site_down","state":"firing"}`, 1759000000,
			"Mosaicdeck-Signature", "t=1759000000,v1=a2b19d229a88960c487cbb054ced7af7a6adce1b0ddeb40c06c5496f82a545a6"},
		{slack, "8f742231b10e8888abcd99yyyzzz85a5", "", "",
			"token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c",
			1531420618, "X-Slack-Signature", "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503"},
	} {
		m := profile.Message{Event: profile.Event{ID: vector.id}, Target: vector.target, Now: time.Unix(vector.unixTime, 0)}
		signingKeys := parseKeys(t, vector.p, vector.secret)
		header := canonicalizeHeader(vector.p.SignBody([]byte(vector.body), m, signingKeys).Header)
		testutil.AssertEqual(t, vector.p.Name, header.Get(vector.header), vector.expected)
		if vector.p.UsesKeyPair() {
			testutil.AssertEqual(t, "public key", signingKeys[0].GetPublicKey(), publicKey)
			signingKeys = parseKeys(t, vector.p, publicKey)
		}
		testutil.AssertEqual(t, vector.p.Name+" verification error", vector.p.VerifyRequest(header, vector.target, []byte(vector.body), signingKeys, m.Now), nil)
	}
}

// The expected signatures were computed with Python's hmac and base64.
func TestSignBody_SHA1AndSHA512_MatchReferenceValues(t *testing.T) {
	for definition, expected := range map[string]string{
		"algorithm: hmac-sha1":                        "c6f33c26f5a74ba4b97717f46076db5773d5999f",
		"algorithm: hmac-sha512, encoding: base64url": "VeqrFLlFIFEAqK1dJfUyaFAyWAHwvrPxWb21NjZk5o3xV_fcxVDtGZJVmKsdo__jQiP-iPje7_NSQ4Xk1kHUQQ",
	} {
		p := parseProfile(t, `{event: $data, retry: {delays: []}, secret: {key: hex}, signature: {header: S, signed: "$$$body.$target", `+definition+`}}`)
		r := p.SignBody([]byte("{}"), profile.Message{Target: "/a"}, parseKeys(t, p, "000102030405060708090a0b0c0d0e0f"))
		testutil.AssertEqual(t, definition, r.Header.Get("S"), expected)
	}
}
