package console

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"
)

const (
	// sessionCookieName is the name of the operator's cookie, and the prefix of the name of each tenant's.
	sessionCookieName = "tidings_session"
	// customerCookiePrefix starts the value of a customer's cookie. It grants no access.
	customerCookiePrefix = "portal."
	// maxSessionCookies keeps the Cookie header far below the limits of proxies.
	maxSessionCookies = 20

	// The audience cookie outlasts sessions. It grants no access, and only selects the sign-in page.
	audienceCookieName     = "tidings_audience"
	audienceCookieLifetime = 365 * 24 * time.Hour
	audienceCustomer       = "customer"
	audienceOperator       = "operator"
)

// buildSessionCookieName returns the operator's cookie name if tenant is "". It hashes tenant, which can contain separators.
func buildSessionCookieName(tenant string) string {
	if tenant == "" {
		return sessionCookieName
	}
	digest := sha256.Sum256([]byte(tenant))
	return sessionCookieName + "_" + hex.EncodeToString(digest[:8])
}

func getSessionToken(cookie *http.Cookie) string {
	return strings.TrimPrefix(cookie.Value, customerCookiePrefix)
}

func isCustomerCookie(cookie *http.Cookie) bool {
	return strings.HasPrefix(cookie.Value, customerCookiePrefix)
}

// listSessionCookies returns the request's session cookies, newest first. Browsers send them oldest first.
func (rc *requestContext) listSessionCookies() []*http.Cookie {
	cookies := slices.DeleteFunc(rc.r.Cookies(), func(cookie *http.Cookie) bool { return !strings.HasPrefix(cookie.Name, sessionCookieName) })
	slices.Reverse(cookies)
	return cookies
}

// newCookie returns a cookie with value, or one that deletes the cookie if value is "". In a cross-site iframe,
// browsers send only cookies that are SameSite=None and Partitioned. Partitioning keeps the cookie out of other sites' iframes.
func (c *Console) newCookie(name, value string, isPartitioned bool) *http.Cookie {
	cookie := &http.Cookie{Name: name, Value: value, Path: cmp.Or(c.publicURL.EscapedPath(), "/"), HttpOnly: true,
		Secure: c.publicURL.Scheme == "https", SameSite: http.SameSiteLaxMode}
	if isPartitioned {
		cookie.Secure, cookie.SameSite, cookie.Partitioned = true, http.SameSiteNoneMode, true
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	return cookie
}

// deleteCookie deletes both the partitioned and the unpartitioned cookie, which can coexist.
func (rc *requestContext) deleteCookie(name string) {
	http.SetCookie(rc.w, rc.newCookie(name, "", false))
	if rc.isEmbeddable() {
		http.SetCookie(rc.w, rc.newCookie(name, "", true))
	}
}

// isEmbeddable reports whether frame ancestors are configured and browsers accept a Secure cookie from the public URL.
func (c *Console) isEmbeddable() bool {
	address, _ := netip.ParseAddr(c.publicURL.Hostname())
	isSecureContext := c.publicURL.Scheme == "https" || address.IsLoopback() || c.publicURL.Hostname() == "localhost"
	return len(c.brand.frameAncestors) > 0 && isSecureContext
}

func (rc *requestContext) setAudienceCookie(audience string) {
	cookie := rc.newCookie(audienceCookieName, audience, false)
	cookie.MaxAge = int(audienceCookieLifetime.Seconds())
	http.SetCookie(rc.w, cookie)
}

// getPreviousRole returns audienceCustomer if the sign-in page must not ask for an admin key, and otherwise "".
func (rc *requestContext) getPreviousRole() string {
	isCustomer := slices.ContainsFunc(rc.listSessionCookies(), isCustomerCookie)
	if cookie, err := rc.r.Cookie(audienceCookieName); err == nil {
		isCustomer = isCustomer || cookie.Value == audienceCustomer
	} else if rc.getPageTenant() != "" {
		// A link that is opened from an embedded portal in a new tab has none of the frame's cookies.
		isCustomer = isCustomer || len(rc.brand.frameAncestors) > 0
	}
	if isCustomer {
		return audienceCustomer
	}
	return ""
}

func (rc *requestContext) hasSignedInBefore() bool {
	return len(rc.listSessionCookies()) > 0 || len(rc.r.CookiesNamed(audienceCookieName)) > 0
}
