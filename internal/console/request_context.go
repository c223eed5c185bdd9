package console

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/fairshare"
	"github.com/tidings/tidings/internal/service"
)

const (
	pageSize = 25
	// previewRowCount is the length of a list that is one section of a page.
	previewRowCount = 6
)

// A requestContext holds the state of one request. Templates call its exported methods.
type requestContext struct {
	*Console
	w      http.ResponseWriter
	r      *http.Request
	caller auth.Caller // has no role unless signed in
	// Form holds the body of a POST, or the query of any other request.
	Form *form
}

func (rc *requestContext) getContext() context.Context { return rc.r.Context() }
func (rc *requestContext) getPathID() string           { return rc.r.PathValue("id") }

func (rc *requestContext) IsSignedIn() bool     { return rc.caller.Role != "" }
func (rc *requestContext) GetBrandName() string { return rc.brand.name }
func (rc *requestContext) GetTime() time.Time   { return rc.service.GetTime() }

// GetTenant returns the tenant that the request is scoped to. For the operator it can be "", which means all tenants.
func (rc *requestContext) GetTenant() string { return rc.caller.Tenant }

// serveRoute authenticates and authorizes the request, then runs the handler of route.
func (rc *requestContext) serveRoute(route route) (err error) {
	if rc.csrfProtection.Check(rc.r) != nil {
		return domain.NewProblem(tidings.CodeForbidden, "this form was sent from another site")
	}
	if err := rc.authenticateSession(); err != nil {
		return err
	}
	formMemory := rc.service.NewFormMemoryLease(rc.caller)
	defer formMemory.ReleaseAmount()
	rc.r.Body = &chargedBody{ReadCloser: rc.r.Body, ctx: rc.getContext(), memory: formMemory}
	if err := rc.parseForm(); err != nil {
		return err
	}
	switch {
	case route.permission == accessPublic:
		return route.handler(rc)
	case !rc.IsSignedIn():
		return rc.redirectToSignIn()
	case !rc.caller.HasPermission(route.permission):
		return rc.newForbiddenProblem()
	}
	pageTenant := rc.getPageTenant()
	if err := rc.checkTenantBinding(pageTenant); err != nil {
		return err
	}
	// After an error rc.caller stays unchanged, so that the links on the error page work.
	scopedCaller, err := service.ScopeToTenant(rc.caller, pageTenant)
	if err != nil {
		return err
	}
	rc.caller = scopedCaller
	return route.handler(rc)
}

func (rc *requestContext) parseForm() error {
	if err := rc.r.ParseForm(); err != nil {
		if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
			return domain.NewProblem(tidings.CodeTooLarge, "a form can contain at most %d KiB", maxFormBytes>>10)
		}
		if _, isExhausted := errors.AsType[*fairshare.ExhaustedError](err); isExhausted {
			return err
		}
		return domain.NewProblem(tidings.CodeMalformed, "the URL or the form is malformed")
	}
	isStorable := domain.IsStorableText(rc.r.URL.Path)
	for _, values := range rc.r.Form {
		isStorable = isStorable && domain.IsStorableText(strings.Join(values, " "))
	}
	if !isStorable {
		return domain.NewProblem(tidings.CodeMalformed, "the URL or the form contains invalid UTF-8 or a NUL character")
	}
	values := rc.r.Form
	if rc.r.Method == http.MethodPost {
		values = rc.r.PostForm
	}
	rc.Form = newForm(values)
	return nil
}

// withIdempotencyKey returns caller with a key derived from the form, so that a double click or a reload does not repeat a write.
func (rc *requestContext) withIdempotencyKey(caller auth.Caller) auth.Caller {
	if rc.Form.GetValue("idempotencyKey") != "" {
		digest := sha256.Sum256([]byte(rc.r.PostForm.Encode()))
		caller.Idempotency = &domain.IdempotentRequest{Key: hex.EncodeToString(digest[:]), Path: rc.r.URL.Path}
	}
	return caller
}

// getUnscopedCaller returns the operator's caller with no tenant selected.
func (rc *requestContext) getUnscopedCaller() auth.Caller {
	caller := rc.caller
	caller.Tenant = ""
	return caller
}

func (rc *requestContext) getPaging() tidings.Paging {
	return tidings.Paging{Cursor: rc.r.URL.Query().Get("cursor"), Limit: pageSize}
}

// HasFilters reports whether the query has a parameter that filters a list.
func (rc *requestContext) HasFilters() bool {
	return rc.Form.HasValueOrError("q", "type", "classification", "state", "reason", "destination", "since", "until", "kind", "prefix", "actor", "action", "target")
}
