package console

import (
	"net/http"
	"net/url"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
)

// GetNextPath returns the unvalidated redirect target for after sign-in.
func (rc *requestContext) GetNextPath() string { return rc.r.URL.Query().Get("next") }

// IsInIframe reports whether the page is embedded, in which case it must not ask for the admin key.
func (rc *requestContext) IsInIframe() bool { return rc.r.Header.Get("Sec-Fetch-Dest") == "iframe" }

// An endedSessionData holds a form that was submitted after its session had ended.
type endedSessionData struct {
	IsCustomer bool
	Values     url.Values
}

// redirectToSignIn instead returns a submitted form to a browser whose session has ended, so that it can be sent again.
func (rc *requestContext) redirectToSignIn() error {
	if rc.r.Method == http.MethodPost && rc.hasSignedInBefore() {
		data := endedSessionData{IsCustomer: rc.getPreviousRole() == audienceCustomer, Values: rc.r.PostForm}
		return rc.renderPageWithStatus(http.StatusUnauthorized, "ended-session", data)
	}
	nextPath := rc.r.URL.RequestURI()
	if rc.r.Method == http.MethodPost || nextPath == "/" {
		nextPath = ""
	}
	return rc.redirectTo(rc.buildURL("/sign-in", "as", rc.getPreviousRole(), "next", nextPath))
}

func (rc *requestContext) showSignInForm() error {
	rc.caller = auth.Caller{}
	return rc.renderPage("sign-in", nil)
}

func (rc *requestContext) signIn() error {
	if !rc.IsKeySignInEnabled() {
		return domain.NewProblem(tidings.CodeForbidden, "signing in with a key is turned off: use single sign-on")
	}
	clientPrefix := getClientPrefix(rc.r)
	if !rc.signInLimiter.allowAttempt(clientPrefix, rc.service.GetTime()) {
		rc.w.Header().Set("Retry-After", "60")
		return rc.rejectSignIn(tidings.CodeRateLimited, signInRateLimitMessage)
	}
	session, err := rc.service.CreateSession(rc.getContext(), rc.Form.GetValue("key"))
	if err == nil {
		rc.signInLimiter.refundAttempt(clientPrefix)
		return rc.startSession(session, rc.GetNextPath())
	}
	switch problem := rc.service.ConvertToProblem(err); problem.Code {
	case tidings.CodeUnauthorized:
		return rc.rejectSignIn(problem.Code, "this key is unknown, expired or revoked")
	case tidings.CodeForbidden:
		return rc.rejectSignIn(problem.Code, "this is not an admin key, nor a key with the role backend, support or viewer")
	default:
		return problem
	}
}

func (rc *requestContext) rejectSignIn(code tidings.Code, message string) error {
	rc.Form.problem = domain.NewFieldProblem(code, "key", "%s", message)
	rc.Form.values.Del("key") // never echoed, because it may be another secret that was pasted by accident
	return rc.showSignInForm()
}

// showSignInLink has no side effects, so an email scanner that fetches the link does not consume it.
func (rc *requestContext) showSignInLink() error {
	rc.caller = auth.Caller{}
	return rc.renderPage("sign-in-link", nil)
}

type expiredLinkData struct{ HasSession bool }

func (rc *requestContext) redeemSignInLink() error {
	session, err := rc.service.RedeemLink(rc.getContext(), rc.r.PathValue("token"))
	if err == nil {
		return rc.startSession(session, rc.GetNextPath())
	}
	if problem := rc.service.ConvertToProblem(err); problem.Code != tidings.CodeUnauthorized {
		return problem
	}
	data := expiredLinkData{HasSession: rc.IsSignedIn()}
	rc.caller = auth.Caller{}
	return rc.renderPageWithStatus(http.StatusUnauthorized, "expired-link", data)
}

func (rc *requestContext) signOut() error {
	if err := rc.endSessions(rc.getPageTenant()); err != nil {
		return err
	}
	return rc.redirectWithNotice(rc.buildURL("/sign-in", "as", rc.getPreviousRole()), "signed-out")
}
