package domain

import "github.com/tidings/tidings"

// An AuthField describes one string field of tidings.Auth.
type AuthField struct {
	// Name is the field's JSON name.
	Name string
	// AuthType is the only type that uses the field. It is empty for the TLS fields, which every type can use.
	AuthType tidings.AuthType
	// IsSecret is set if responses show tidings.Masked instead of the value.
	IsSecret bool
	// GetPointer returns the address of the field in auth.
	GetPointer func(auth *tidings.Auth) *string
}

// IsUsedBy reports whether the field applies to authType.
func (f AuthField) IsUsedBy(authType tidings.AuthType) bool {
	return f.AuthType == "" || f.AuthType == authType
}

// AuthFields lists every field of tidings.Auth except Type and Scopes, which is a list that only oauth2 uses.
var AuthFields = []AuthField{
	{Name: "username", AuthType: tidings.AuthBasic, GetPointer: func(a *tidings.Auth) *string { return &a.Username }},
	{Name: "password", AuthType: tidings.AuthBasic, IsSecret: true, GetPointer: func(a *tidings.Auth) *string { return &a.Password }},
	{Name: "token", AuthType: tidings.AuthBearer, IsSecret: true, GetPointer: func(a *tidings.Auth) *string { return &a.Token }},
	{Name: "tokenUrl", AuthType: tidings.AuthOAuth2, GetPointer: func(a *tidings.Auth) *string { return &a.TokenURL }},
	{Name: "clientId", AuthType: tidings.AuthOAuth2, GetPointer: func(a *tidings.Auth) *string { return &a.ClientID }},
	{Name: "clientSecret", AuthType: tidings.AuthOAuth2, IsSecret: true, GetPointer: func(a *tidings.Auth) *string { return &a.ClientSecret }},
	{Name: "audience", AuthType: tidings.AuthOAuth2, GetPointer: func(a *tidings.Auth) *string { return &a.Audience }},
	{Name: "resource", AuthType: tidings.AuthOAuth2, GetPointer: func(a *tidings.Auth) *string { return &a.Resource }},
	{Name: "certificate", GetPointer: func(a *tidings.Auth) *string { return &a.Certificate }},
	{Name: "privateKey", IsSecret: true, GetPointer: func(a *tidings.Auth) *string { return &a.PrivateKey }},
	{Name: "ca", GetPointer: func(a *tidings.Auth) *string { return &a.CA }},
}
