package console

import (
	"net/http"
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/service"
)

// A browser has either the operator's session, or one session for each tenant whose portal it has opened.
// The tenant parameter of a request selects the session.

// listCandidateCookies returns the cookies that may authenticate the request. If the browser has a cookie for the page's tenant,
// those of other tenants are excluded, so that an ended session is reported as such.
func (rc *requestContext) listCandidateCookies() []*http.Cookie {
	cookies, name := rc.listSessionCookies(), buildSessionCookieName(rc.getPageTenant())
	if !slices.ContainsFunc(cookies, func(cookie *http.Cookie) bool { return cookie.Name == name }) {
		return cookies
	}
	return slices.DeleteFunc(cookies, func(cookie *http.Cookie) bool { return cookie.Name != name && cookie.Name != sessionCookieName })
}

// authenticateSession sets rc.caller from the first candidate cookie whose session is valid, if there is one.
func (rc *requestContext) authenticateSession() error {
	cookies := rc.listCandidateCookies()
	for _, cookie := range cookies[:min(len(cookies), maxSessionCookies)] {
		caller, err := rc.service.AuthenticateSession(rc.getContext(), getSessionToken(cookie))
		if err == nil {
			rc.caller = caller
			return nil
		}
		if err := rc.ignoreErrorCode(err, tidings.CodeUnauthorized); err != nil {
			return err
		}
	}
	return nil
}

// endSessions ends the browser's session for tenant and the operator's session, or all of its sessions if tenant is "".
// It also ends the oldest ones, so that another fits within maxSessionCookies.
func (rc *requestContext) endSessions(tenant string) error {
	name := buildSessionCookieName(tenant)
	for i, cookie := range rc.listSessionCookies() {
		if tenant != "" && cookie.Name != name && cookie.Name != sessionCookieName && i < maxSessionCookies-1 {
			continue
		}
		if err := rc.service.DeleteSession(rc.getContext(), getSessionToken(cookie)); err != nil {
			return err
		}
		rc.deleteCookie(cookie.Name)
	}
	return nil
}

// startSession stores session in the browser, and redirects to nextPath.
func (rc *requestContext) startSession(session service.Session, nextPath string) error {
	caller, err := rc.service.AuthenticateSession(rc.getContext(), session.Token)
	if err != nil {
		return err
	}
	tenant := caller.BoundTenant
	if err := rc.endSessions(tenant); err != nil {
		return err
	}
	if tenant == "" {
		rc.setAudienceCookie(audienceOperator)
		http.SetCookie(rc.w, rc.newCookie(sessionCookieName, session.Token, false))
	} else {
		rc.setAudienceCookie(audienceCustomer)
		http.SetCookie(rc.w, rc.newCookie(buildSessionCookieName(tenant), customerCookiePrefix+session.Token, rc.isEmbeddable()))
	}
	return rc.redirectTo(rc.buildURL(addDefaultTenant(sanitizeRedirectTarget(nextPath), tenant)))
}
