package cli

import (
	"cmp"
	"reflect"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

// authOptions are the flags for the authentication that a receiver requires in addition to the signature.
type authOptions struct {
	Auth            *string  `group:"Authentication" enum:"basic,bearer,oauth2,certificate" placeholder:"TYPE" help:"Authentication type: one of ${enum}."`
	CredentialFile  string   `group:"Authentication" placeholder:"FILE" help:"File with the password, token or client secret."`
	Username        string   `group:"Authentication" placeholder:"NAME" help:"User name, for basic."`
	TokenURL        string   `group:"Authentication" placeholder:"URL" help:"Token endpoint, for oauth2."`
	ClientID        string   `group:"Authentication" placeholder:"ID" help:"Client id, for oauth2."`
	Scopes          []string `group:"Authentication" placeholder:"SCOPE" help:"Scopes to request, for oauth2."`
	Audience        string   `group:"Authentication" placeholder:"TEXT" help:"Audience to request, for oauth2."`
	Resource        string   `group:"Authentication" placeholder:"URI" help:"Resource to request, for oauth2."`
	CertificateFile string   `group:"Authentication" placeholder:"FILE" help:"PEM file with a client certificate. It can be combined with any authentication type."`
	PrivateKeyFile  string   `group:"Authentication" placeholder:"FILE" help:"PEM file with the client certificate's private key."`
	CAFile          string   `group:"Authentication" name:"ca-file" placeholder:"FILE" help:"PEM file with the CA certificates to trust instead of the system's."`
}

// mergeAuth returns current with the options applied, or nil if no option is set.
// Credentials that are masked in current keep their stored values.
func (o authOptions) mergeAuth(s *session, current *tidings.Auth) (*tidings.Auth, error) {
	if reflect.ValueOf(o).IsZero() {
		return nil, nil
	}
	auth := *cmp.Or(current, &tidings.Auth{})
	if o.Auth != nil && tidings.AuthType(*o.Auth) != auth.Type {
		auth = changeAuthType(auth, tidings.AuthType(*o.Auth))
	}
	auth.Username, auth.TokenURL = cmp.Or(o.Username, auth.Username), cmp.Or(o.TokenURL, auth.TokenURL)
	auth.ClientID, auth.Audience = cmp.Or(o.ClientID, auth.ClientID), cmp.Or(o.Audience, auth.Audience)
	auth.Resource = cmp.Or(o.Resource, auth.Resource)
	if o.Scopes != nil {
		auth.Scopes = o.Scopes
	}
	credential := findCredentialField(&auth)
	if credential == nil && o.CredentialFile != "" {
		return nil, newExitError(exitUsage, "--credential-file requires --auth basic, bearer or oauth2")
	}
	return &auth, s.readOptionalFiles([]optionalFile{
		{o.CredentialFile, credential},
		{o.CertificateFile, &auth.Certificate},
		{o.PrivateKeyFile, &auth.PrivateKey},
		{o.CAFile, &auth.CA},
	})
}

// changeAuthType returns an Auth of authType with the fields of previous that every type can use.
func changeAuthType(previous tidings.Auth, authType tidings.AuthType) tidings.Auth {
	auth := tidings.Auth{Type: authType}
	for _, field := range domain.AuthFields {
		if field.AuthType == "" {
			*field.GetPointer(&auth) = *field.GetPointer(&previous)
		}
	}
	return auth
}

// findCredentialField returns the secret field that is specific to auth.Type, or nil if that type has none.
func findCredentialField(auth *tidings.Auth) *string {
	for _, field := range domain.AuthFields {
		if field.IsSecret && field.AuthType != "" && field.AuthType == auth.Type {
			return field.GetPointer(auth)
		}
	}
	return nil
}
