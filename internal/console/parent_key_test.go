package console_test

import (
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestPortalLink_ParentKeyExpired_LinkAndSessionAreRejected(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		key := testutil.RequireValue(s.Client.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleAdmin, ExpiresAt: s.Service.GetTime().Add(5 * time.Minute)}))(t)
		issuer := s.NewClientWithKey(key.Key).For("acme")
		if link := testutil.RequireValue(issuer.CreatePortalLink(t.Context()))(t); !link.ExpiresAt.Equal(key.ExpiresAt) {
			t.Errorf("link.ExpiresAt=%v, expected the key's %v", link.ExpiresAt, key.ExpiresAt)
		}
		unusedLink, customer := createPortalLink(t, issuer), newAnonymousClient(t, s)
		customer.submitForm(createPortalLink(t, issuer), "").assertContains("Overview")

		s.AdvanceClock(5 * time.Minute)
		newAnonymousClient(t, s).sendRequest("POST "+unusedLink, "").requireStatus(statusUnauthorized)
		customer.sendRequest("GET /events", "").requireStatus(statusRedirect)
	})
}

func TestCreatePortalLink_KeyRevokedAfterAuthentication_IsUnauthorized(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		key := testutil.RequireValue(s.Client.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleAdmin}))(t)
		caller := testutil.RequireValue(s.Service.AuthenticateKey(t.Context(), key.Key))(t)
		caller.Tenant = "acme"
		testutil.RequireNoError(t, s.Client.RevokeKey(t.Context(), key.ID))
		if _, err := s.Service.CreatePortalLink(t.Context(), caller, tidings.NewPortalLink{}); !tidings.HasCode(err, tidings.CodeUnauthorized) {
			t.Errorf("err=%v, expected the code unauthorized", err)
		}
	})
}
