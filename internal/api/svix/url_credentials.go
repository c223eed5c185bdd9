package svix

import (
	"net/url"

	"github.com/tidings/tidings"
)

// applyURLCredentials moves the username and password in change.URL to change.Auth, because Svix sends them as basic authentication.
// Responses omit them, so resubmitting current.URL keeps them. Any other URL without credentials removes them.
func applyURLCredentials(change *tidings.DestinationChange, current tidings.Destination) {
	if change.URL == nil {
		return
	}
	var auth tidings.Auth
	if stored := current.Auth; stored != nil { // the TLS settings are independent of the URL
		auth = tidings.Auth{Certificate: stored.Certificate, PrivateKey: stored.PrivateKey, CA: stored.CA}
	}
	switch parsed, err := url.Parse(*change.URL); {
	case err == nil && parsed.User != nil:
		auth.Type, auth.Username = tidings.AuthBasic, parsed.User.Username()
		auth.Password, _ = parsed.User.Password()
		parsed.User = nil
		change.URL, change.Auth = new(parsed.String()), &auth
	case current.Auth != nil && current.Auth.Type == tidings.AuthBasic && *change.URL != current.URL:
		if auth.Certificate != "" {
			auth.Type = tidings.AuthCertificate
		}
		change.Auth = &auth
	}
}
