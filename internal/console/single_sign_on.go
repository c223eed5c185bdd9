package console

import (
	"net/http"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/service"
)

const (
	// Each flow has its own cookie, named after its state, so that two tabs can sign in concurrently.
	flowCookiePrefix = "tidings_oidc_"
	// maxFlowCookies keeps abandoned flows within the limit on a request's headers.
	maxFlowCookies = 4
	// maxNextPathBytes keeps a flow's cookie within the 4 KiB that browsers store.
	maxNextPathBytes = 1024
)

func (rc *requestContext) IsSingleSignOnEnabled() bool { return rc.service.OIDC != nil }
func (rc *requestContext) IsKeySignInEnabled() bool    { return rc.service.IsKeySignInEnabled() }

// setFlowCookie deletes the cookie if value is "". SameSite=Lax lets the provider's redirect carry it.
func (rc *requestContext) setFlowCookie(name, value string) {
	cookie := rc.newCookie(name, value, false)
	cookie.Path = rc.buildURL("/oidc")
	if value != "" {
		cookie.MaxAge = int(service.OIDCFlowLifetime.Seconds())
	}
	http.SetCookie(rc.w, cookie)
}

// startSingleSignOn is a GET, because the form-action policy would block the redirect after a POST. It changes nothing on the server.
func (rc *requestContext) startSingleSignOn() error {
	nextPath := sanitizeRedirectTarget(rc.GetNextPath())
	if len(nextPath) > maxNextPathBytes {
		nextPath = "/"
	}
	flow, err := rc.service.StartOIDCSignIn(nextPath)
	if err != nil {
		return rc.rejectSingleSignOn(err, nextPath)
	}
	var flowCookieNames []string // browsers send the oldest first
	for _, cookie := range rc.r.Cookies() {
		if strings.HasPrefix(cookie.Name, flowCookiePrefix) {
			flowCookieNames = append(flowCookieNames, cookie.Name)
		}
	}
	for _, name := range flowCookieNames[:max(0, len(flowCookieNames)-maxFlowCookies+1)] {
		rc.setFlowCookie(name, "")
	}
	rc.setFlowCookie(flowCookiePrefix+flow.State, flow.Token)
	http.Redirect(rc.w, rc.r, flow.AuthorizationURL, http.StatusSeeOther)
	return nil
}

func (rc *requestContext) finishSingleSignOn() error {
	clientPrefix := getClientPrefix(rc.r)
	if !rc.signInLimiter.allowAttempt(clientPrefix, rc.service.GetTime()) {
		rc.w.Header().Set("Retry-After", "60")
		return rc.rejectSingleSignOn(domain.NewProblem(tidings.CodeRateLimited, signInRateLimitMessage), "")
	}
	response, flowToken := rc.r.URL.Query(), ""
	if cookie, err := rc.r.Cookie(flowCookiePrefix + response.Get("state")); err == nil {
		flowToken = cookie.Value
		rc.setFlowCookie(cookie.Name, "")
	}
	session, nextPath, err := rc.service.FinishOIDCSignIn(rc.getContext(), flowToken, response)
	if err != nil {
		return rc.rejectSingleSignOn(err, nextPath)
	}
	rc.signInLimiter.refundAttempt(clientPrefix)
	return rc.startSession(session, nextPath)
}

type singleSignOnErrorData struct{ Detail, NextPath string }

func (rc *requestContext) rejectSingleSignOn(err error, nextPath string) error {
	problem := rc.service.ConvertToProblem(err)
	if problem.Code == tidings.CodeNotFound {
		return problem
	}
	rc.caller = auth.Caller{}
	return rc.renderPageWithStatus(problem.Status, "sign-in-failed", singleSignOnErrorData{Detail: problem.Detail, NextPath: nextPath})
}
