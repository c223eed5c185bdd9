package egress

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tidings/tidings"
)

const (
	maxCredentialBytes = 8 << 10
	maxPEMBytes        = 64 << 10
)

// credentials is the parsed form of a tidings.Auth.
type credentials struct {
	transports    *transportSet
	authorization []string     // a constant Authorization header value, or nil
	tokenSource   *tokenSource // nil unless the type is oauth2
}

func newAuthError(field, format string, args ...any) error {
	return &FieldError{Field: "auth." + field, Message: fmt.Sprintf(format, args...)}
}

// getCredentials caches credentials by auth, so that targets share tokens and connections,
// which outlive any single Target.
func (c *Client) getCredentials(auth *tidings.Auth) (credentials, error) {
	if auth == nil {
		return credentials{transports: c.transports}, nil
	}
	if err := checkAuth(auth); err != nil {
		return credentials{}, err
	}
	if auth.Type != tidings.AuthOAuth2 && !hasTLSSettings(auth) {
		return c.newCredentials(auth)
	}
	encodedAuth, _ := json.Marshal(auth) // strings cannot fail to encode
	cacheKey := sha256.Sum256(encodedAuth)
	if cached, ok := c.credentialCache.Get(cacheKey); ok {
		return cached, nil
	}
	created, err := c.newCredentials(auth)
	if err != nil {
		return credentials{}, err
	}
	if existing, ok, _ := c.credentialCache.PeekOrAdd(cacheKey, created); ok {
		return existing, nil
	}
	return created, nil
}

func (c *Client) newCredentials(auth *tidings.Auth) (credentials, error) {
	created := credentials{transports: c.transports}
	if hasTLSSettings(auth) {
		tlsConfig, err := newTLSConfig(auth, c.config.RootCAs)
		if err != nil {
			return credentials{}, err
		}
		created.transports = c.newTransportSet(tlsConfig)
	}
	switch auth.Type {
	case tidings.AuthBasic:
		created.authorization = []string{formatBasicAuth(auth.Username, auth.Password)}
	case tidings.AuthBearer:
		created.authorization = []string{"Bearer " + auth.Token}
	case tidings.AuthOAuth2:
		u, fieldError := c.normalizeURL(auth.TokenURL)
		if fieldError != nil {
			fieldError.Field = "auth.tokenUrl"
			return credentials{}, fieldError
		}
		created.tokenSource = newTokenSource(auth, c.newEndpoint(u, created.transports))
	}
	return created, nil
}

func formatBasicAuth(username, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(username+":"+password))
}

// checkAuth checks that auth has the required fields of its type, no fields of other types, and no control characters.
func checkAuth(auth *tidings.Auth) error {
	authTypes := []tidings.AuthType{"", tidings.AuthBasic, tidings.AuthBearer, tidings.AuthOAuth2, tidings.AuthCertificate}
	if !slices.Contains(authTypes, auth.Type) {
		return newAuthError("type", "use basic, bearer, oauth2 or certificate")
	}
	for _, field := range []struct {
		name, value string
		authType    tidings.AuthType
		isRequired  bool
	}{
		{"username", auth.Username, tidings.AuthBasic, true},
		{"password", auth.Password, tidings.AuthBasic, false},
		{"token", auth.Token, tidings.AuthBearer, true},
		{"tokenUrl", auth.TokenURL, tidings.AuthOAuth2, true},
		{"clientId", auth.ClientID, tidings.AuthOAuth2, true},
		{"clientSecret", auth.ClientSecret, tidings.AuthOAuth2, auth.Certificate == ""},
		{"scopes", strings.Join(auth.Scopes, " "), tidings.AuthOAuth2, false},
		{"audience", auth.Audience, tidings.AuthOAuth2, false},
		{"resource", auth.Resource, tidings.AuthOAuth2, false},
	} {
		switch {
		case field.value == "" && field.isRequired && auth.Type == field.authType:
			return newAuthError(field.name, "the type %s requires %s", field.authType, field.name)
		case field.value != "" && auth.Type != field.authType:
			return newAuthError(field.name, "%s is valid only for the type %s: set that type, or remove the field", field.name, field.authType)
		case len(field.value) > maxCredentialBytes:
			return newAuthError(field.name, "the value is too long: the limit is %d bytes", maxCredentialBytes)
		case strings.ContainsFunc(field.value, unicode.IsControl):
			return newAuthError(field.name, "the value contains a line break or another control character: remove it")
		}
	}
	switch {
	case strings.Contains(auth.Username, ":"):
		return newAuthError("username", "a username cannot contain a colon: set the password in auth.password")
	case strings.Contains(auth.Token, " "):
		return newAuthError("token", `a token cannot contain a space: provide it without "Bearer"`)
	case slices.Contains(auth.Scopes, ""):
		return newAuthError("scopes", "a scope is empty: remove it")
	}
	return checkPEM(auth)
}

func checkPEM(auth *tidings.Auth) error {
	for _, field := range []struct {
		name, value string
		isSecret    bool
	}{{"certificate", auth.Certificate, false}, {"privateKey", auth.PrivateKey, true}, {"ca", auth.CA, false}} {
		switch {
		case len(field.value) > maxPEMBytes:
			return newAuthError(field.name, "the value is too long: the limit is %d bytes", maxPEMBytes)
		case !field.isSecret && strings.Contains(field.value, "PRIVATE KEY-----"):
			return newAuthError(field.name, "the value contains a private key: move it to privateKey, the only PEM field that is masked")
		}
	}
	switch {
	case auth.Certificate == "" && (auth.PrivateKey != "" || auth.Type == tidings.AuthCertificate):
		return newAuthError("certificate", "provide the client certificate, in PEM format")
	case auth.Certificate != "" && auth.PrivateKey == "":
		return newAuthError("privateKey", "provide the certificate's private key, in PEM format")
	default:
		return nil
	}
}

func hasTLSSettings(auth *tidings.Auth) bool { return auth.Certificate != "" || auth.CA != "" }

func newTLSConfig(auth *tidings.Auth, defaultRoots *x509.CertPool) (*tls.Config, error) {
	const invalidPEMMessage = "no certificate could be parsed: provide PEM, including the -----BEGIN CERTIFICATE----- line and all line breaks"
	tlsConfig := &tls.Config{RootCAs: defaultRoots}
	if auth.CA != "" {
		tlsConfig.RootCAs = x509.NewCertPool()
		if !tlsConfig.RootCAs.AppendCertsFromPEM(stripByteOrderMarks(auth.CA)) {
			return nil, newAuthError("ca", invalidPEMMessage)
		}
	}
	if auth.Certificate == "" {
		return tlsConfig, nil
	}
	if !x509.NewCertPool().AppendCertsFromPEM(stripByteOrderMarks(auth.Certificate)) {
		return nil, newAuthError("certificate", invalidPEMMessage)
	}
	keyPair, err := tls.X509KeyPair(stripByteOrderMarks(auth.Certificate), stripByteOrderMarks(auth.PrivateKey))
	if err != nil {
		return nil, newAuthError("privateKey", "the value is not the key of the first certificate: provide that key in PEM format, without a passphrase")
	}
	// The certificate is sent even if its issuer is not among the receiver's acceptable CAs, a list that is often incomplete.
	tlsConfig.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &keyPair, nil }
	return tlsConfig, nil
}

// stripByteOrderMarks removes every BOM, because package pem skips a block that follows one. Concatenated files can have several.
func stripByteOrderMarks(text string) []byte { return []byte(strings.ReplaceAll(text, "\ufeff", "")) }
