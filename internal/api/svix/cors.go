package svix

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// An Origin is a scheme, a host and an optional port, in the form in which a browser sends it.
type Origin string

// UnmarshalText implements encoding.TextUnmarshaler.
func (o *Origin) UnmarshalText(text []byte) error {
	origin := strings.ToLower(strings.TrimSuffix(strings.TrimSpace(string(text)), "/"))
	parsed, err := url.Parse(origin)
	if err != nil || parsed.Hostname() == "" || strings.Contains(origin, "*") || origin != parsed.Scheme+"://"+parsed.Host {
		return fmt.Errorf("%q is not an origin such as https://app.example.com, with no path or wildcard", text)
	}
	defaultPort, isWebScheme := map[string]string{"http": ":80", "https": ":443"}[parsed.Scheme]
	if !isWebScheme {
		return fmt.Errorf("%q must start with https:// or http://", text)
	}
	*o = Origin(strings.TrimSuffix(origin, defaultPort))
	return nil
}

// applyCORS lets the allowed origins read the response. It responds to a preflight request itself.
func (a *adapter) applyCORS(w http.ResponseWriter, r *http.Request) (isPreflight bool) {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return false
	}
	header, isAllowed := w.Header(), slices.Contains(a.SvixAllowOrigin, Origin(origin))
	header.Set("Vary", "Origin")
	if isAllowed {
		header.Set("Access-Control-Allow-Origin", origin)
	}
	if r.Method != http.MethodOptions {
		return false
	}
	if !isAllowed {
		writeError(w, newAPIError(http.StatusForbidden, forbiddenCode, "the origin is not listed in --svix-allow-origin"))
		return true
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	header.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return true
}
