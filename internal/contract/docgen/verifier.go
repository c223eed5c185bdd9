package docgen

import (
	"slices"
	"strings"

	"github.com/tidings/tidings/internal/contract/profile"
)

// verifierData is the input of the source code templates.
type verifierData struct{ *profile.Profile }

// GetVerifierData lets the page template render source files and name the receiver's credential.
func (p pageData) GetVerifierData() verifierData { return verifierData{p.Profile} }

// RenderSource renders one source file.
func (v verifierData) RenderSource(file string) string {
	return string(renderTemplate(file+".tmpl", v))
}

// GetHashName returns the name of the HMAC's hash function, which is the same in all three languages.
func (v verifierData) GetHashName() string {
	return strings.TrimPrefix(string(v.Signature.Algorithm), "hmac-")
}

// GetCredentialName returns the kind of key that a receiver has.
func (v verifierData) GetCredentialName() string {
	if v.UsesKeyPair() {
		return "public key"
	}
	return "secret"
}

// GetEnvironmentVariable returns the environment variable from which the example servers read the credential.
func (v verifierData) GetEnvironmentVariable() string {
	return "WEBHOOK_" + strings.ToUpper(strings.ReplaceAll(v.GetCredentialName(), " ", "_"))
}

// GetKeyPrefix returns the prefix of the receiver's credential.
func (v verifierData) GetKeyPrefix() string {
	if v.UsesKeyPair() {
		return v.Secret.PublicPrefix
	}
	return v.Secret.Prefix
}

// GetToleranceSeconds truncates the tolerance to the resolution of a timestamp.
func (v verifierData) GetToleranceSeconds() int64 { return int64(v.Receiver.Tolerance.Seconds()) }

// SignsTarget reports whether a receiver needs the request's path and query.
func (v verifierData) SignsTarget() bool { return v.Signature.Signed.UsesVariable(profile.VarTarget) }

// SignsDigest reports whether the body's digest is signed instead of the body.
func (v verifierData) SignsDigest() bool {
	return v.Signature.Signed.UsesVariable(profile.VarBodySHA256)
}

// ChecksFields reports whether a receiver compares body fields with headers or constants.
func (v verifierData) ChecksFields() bool { return len(v.Layout.Matches)+len(v.Layout.Required) > 0 }

// ListGoImports lists the packages that the Go verifier uses.
func (v verifierData) ListGoImports() []string {
	imports := []string{"encoding/json", "errors", "fmt", "net/http", "slices", "strings"}
	if v.UsesKeyPair() {
		imports = append(imports, "crypto/ed25519")
	} else {
		imports = append(imports, "crypto/hmac", "crypto/"+v.GetHashName())
	}
	for _, e := range []profile.Encoding{v.Signature.Encoding, v.Secret.Key} {
		if e != profile.Verbatim {
			imports = append(imports, "encoding/"+strings.TrimSuffix(string(e), "url"))
		}
	}
	if v.SignsDigest() {
		imports = append(imports, "crypto/sha256")
	}
	if v.Signature.SignsTimestamp() {
		imports = append(imports, "strconv", "time")
	}
	slices.Sort(imports)
	return slices.Compact(imports)
}
