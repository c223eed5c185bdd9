package service

import (
	"context"
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"net/url"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/auth/oidc"
	"github.com/tidings/tidings/internal/domain"
)

const (
	// OIDCCallbackPath is the path of the redirect URI, relative to the public URL.
	OIDCCallbackPath = "/oidc/callback"
	// OIDCFlowLifetime is how long a user has to sign in at the provider.
	OIDCFlowLifetime = 15 * time.Minute

	flowAdditionalData = "oidc flow"
	maxUserTextLength  = 255
)

// An OIDCFlow is a sign-in that has started.
type OIDCFlow struct {
	AuthorizationURL string
	State            string
	// Token is encrypted with the keyring, so the browser stores the flow and any node can finish it.
	Token string
}

type flowTokenContent struct {
	Flow      oidc.Flow `json:"flow"`
	NextPath  string    `json:"next"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// IsKeySignInEnabled reports whether an API key can sign in to the console.
func (s *Service) IsKeySignInEnabled() bool { return s.OIDC == nil || !s.OIDC.DisableKeySignIn }

// StartOIDCSignIn starts a sign-in at the provider. FinishOIDCSignIn returns nextPath.
func (s *Service) StartOIDCSignIn(nextPath string) (OIDCFlow, error) {
	if s.OIDC == nil {
		return OIDCFlow{}, domain.NewNotFoundError("page")
	}
	flow, authorizationURL, err := s.OIDC.StartFlow()
	if err != nil {
		_, problem := s.reportOIDCError(err)
		return OIDCFlow{}, problem
	}
	content, err := json.Marshal(flowTokenContent{Flow: flow, NextPath: nextPath, ExpiresAt: s.GetTime().Add(OIDCFlowLifetime)})
	if err != nil {
		return OIDCFlow{}, err
	}
	token := base64.RawURLEncoding.EncodeToString(s.store.GetKeyring().EncryptValue(content, []byte(flowAdditionalData)))
	return OIDCFlow{AuthorizationURL: authorizationURL, State: flow.State, Token: token}, nil
}

// FinishOIDCSignIn starts a session for the user that response, the query of the provider's redirect, identifies.
func (s *Service) FinishOIDCSignIn(ctx context.Context, flowToken string, response url.Values) (_ Session, nextPath string, _ error) {
	if s.OIDC == nil {
		return Session{}, "", domain.NewNotFoundError("page")
	}
	content, isValid := s.decryptFlowToken(flowToken)
	if !isValid {
		s.auditRefusedSignIn(ctx, auth.Principal{}, "invalid_state")
		return Session{}, "", domain.NewProblem(tidings.CodeUnauthorized, "this sign-in has expired, was already used, or was started in another browser")
	}
	user, err := s.OIDC.FinishFlow(ctx, content.Flow, response)
	if err != nil {
		reason, problem := s.reportOIDCError(err)
		s.auditRefusedSignIn(ctx, auth.Principal{}, reason)
		return Session{}, content.NextPath, problem
	}
	if !isValidUserText(user.ID) || !isValidUserText(user.Name) {
		reason, problem := s.reportOIDCError(errors.New("the user's sub or name is longer than 255 bytes, or contains a NUL"))
		s.auditRefusedSignIn(ctx, auth.Principal{}, reason)
		return Session{}, content.NextPath, problem
	}
	caller := s.authenticator.NewUserCaller(user.Name, user.Role)
	if user.Role == "" {
		s.auditRefusedSignIn(ctx, caller.Principal, "no_mapped_group")
		return Session{}, content.NextPath, domain.NewProblem(tidings.CodeForbidden, "the account %s is in no group that has access to this console", user.Name)
	}
	session, err := s.createConsoleSession(ctx, caller, user.ID)
	return session, content.NextPath, err
}

func isValidUserText(text string) bool {
	return len(text) <= maxUserTextLength && domain.IsStorableText(text)
}

func (s *Service) decryptFlowToken(token string) (content flowTokenContent, isValid bool) {
	ciphertext, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil || token == "" {
		return content, false
	}
	plaintext, err := s.store.GetKeyring().DecryptValue(ciphertext, []byte(flowAdditionalData))
	return content, err == nil && json.Unmarshal(plaintext, &content) == nil && content.ExpiresAt.After(s.GetTime())
}

// reportOIDCError logs the cause for the operator. It returns the reason for the audit log, and what the user sees.
func (s *Service) reportOIDCError(err error) (reason string, problem error) {
	s.log.Warn("single sign-on failed", "error", err)
	switch {
	case errors.Is(err, oidc.ErrUnavailable):
		return "provider_unavailable", domain.NewProblem(tidings.CodeUnavailable, "the identity provider is unavailable: try again shortly")
	case errors.Is(err, oidc.ErrDenied):
		return "provider_denied", domain.NewProblem(tidings.CodeForbidden, "the identity provider did not grant access")
	default:
		return "invalid_response", domain.NewProblem(tidings.CodeUnauthorized, "the identity provider's response could not be verified. The server's log has the cause")
	}
}

func newKeySignInDisabledError() error {
	return domain.NewProblem(tidings.CodeUnauthorized, "signing in with a key is turned off: use single sign-on")
}
