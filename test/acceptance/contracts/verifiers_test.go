package contracts

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// hasValidSignature implements each contract's verification independently of the sender's code. For standard-ed25519, secret is
// the public key.
func hasValidSignature(profile string, r st.Request, secret string) bool {
	h, body := r.Header, string(r.Body)
	switch profile {
	case "mosaic":
		return h.Get("mosaic-signature") == fmt.Sprintf("v1=%x", computeHMAC(secret, h.Get("mosaic-timestamp")+"."+body))
	case "foreshock", "stripe":
		timestamp, signatures := parseSignatureHeader(h.Get(profile + "-Signature"))
		return slices.Contains(signatures, fmt.Sprintf("%x", computeHMAC(secret, timestamp+"."+body)))
	case "mosaicdeck":
		timestamp, signatures := parseSignatureHeader(h.Get("Mosaicdeck-Signature"))
		signed := fmt.Sprintf("%s.POST.%s.%x", timestamp, r.Target, sha256.Sum256(r.Body))
		return slices.Equal(signatures, []string{fmt.Sprintf("%x", computeHMAC(secret, signed))})
	case "github":
		return h.Get("X-Hub-Signature-256") == fmt.Sprintf("sha256=%x", computeHMAC(secret, body))
	case "shopify":
		return h.Get("X-Shopify-Hmac-Sha256") == base64.StdEncoding.EncodeToString(computeHMAC(secret, body))
	case "svix":
		return hasValidStandardSignature("svix", r, secret)
	default:
		return hasValidStandardSignature("webhook", r, secret)
	}
}

func hasValidStandardSignature(prefix string, r st.Request, secret string) bool {
	signed := r.Header.Get(prefix+"-id") + "." + r.Header.Get(prefix+"-timestamp") + "." + string(r.Body)
	encoded, isPublicKey := strings.CutPrefix(strings.TrimPrefix(secret, "whsec_"), "whpk_")
	key, _ := base64.StdEncoding.DecodeString(encoded)
	return slices.ContainsFunc(strings.Fields(r.Header.Get(prefix+"-signature")), func(item string) bool {
		version, encoded, _ := strings.Cut(item, ",")
		signature, _ := base64.StdEncoding.DecodeString(encoded)
		if isPublicKey {
			return version == "v1a" && ed25519.Verify(key, []byte(signed), signature)
		}
		return version == "v1" && hmac.Equal(signature, computeHMAC(string(key), signed))
	})
}

func computeHMAC(key, message string) []byte {
	h := hmac.New(sha256.New, []byte(key))
	h.Write([]byte(message))
	return h.Sum(nil)
}

// parseSignatureHeader parses a header of the form t=…,v1=…,v1=…
func parseSignatureHeader(header string) (timestamp string, signatures []string) {
	first, rest, _ := strings.Cut(header, ",v1=")
	if timestamp, ok := strings.CutPrefix(first, "t="); ok {
		return timestamp, strings.Split(rest, ",v1=")
	}
	return "", nil
}
