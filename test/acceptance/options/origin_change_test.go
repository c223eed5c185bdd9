package options

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func createTenantKeyHeader(t *testing.T, s *st.Server) string {
	return "Authorization: Bearer " + testutil.RequireValue(s.Client.For("acme").CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleTenant}))(t).Key
}

func TestUpdateDestination_NonAdminChangesOrigin_MustRestateOrClearCredentials(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		first, second, tenantKey := st.NewReceiver(t), st.NewReceiver(t), createTenantKeyHeader(t, s)
		formatChange := func(url, members string) string { return fmt.Sprintf(`{"url":%q%s}`, url, members) }
		assertCredentials := func(receiver *st.Receiver, expected string) {
			t.Helper()
			publishAndWaitForAttempt(t, s, "d")
			header := receiver.WaitForRequest().Header
			testutil.AssertEqual(t, "received credentials", header.Get("X-Api-Key")+"|"+header.Get("Authorization"), expected)
		}
		createDestination(t, s, "d", first.URL, `"headers":{"X-Api-Key":"k-1"},"auth":{"type":"bearer","token":"t-1"}`)
		for members, field := range map[string]string{
			`,"auth":null`:                                                "headers",
			`,"auth":null,"state":"paused"`:                               "headers",
			`,"auth":null,"headers":{"x-api-key":"********"}`:             "headers",
			`,"headers":null`:                                             "auth",
			`,"headers":null,"auth":{"type":"bearer","token":"********"}`: "auth.token",
		} {
			assertProblem(t, patchDestination(s, "d", formatChange(second.URL, members), tenantKey), http.StatusUnprocessableEntity, field)
		}
		requirePatchSucceeds(t, s, formatChange(first.URL+"/other-path", ""), tenantKey)
		assertCredentials(first, "k-1|Bearer t-1")
		requirePatchSucceeds(t, s, formatChange(second.URL, "")) // as the admin
		assertCredentials(second, "k-1|Bearer t-1")
		requirePatchSucceeds(t, s, formatChange(first.URL, `,"headers":{"X-Api-Key":"k-2"},"auth":{"type":"bearer","token":"t-2"}`), tenantKey)
		assertCredentials(first, "k-2|Bearer t-2")
		requirePatchSucceeds(t, s, formatChange(second.URL, `,"headers":null,"auth":null`), tenantKey)
		assertCredentials(second, "|")
		requirePatchSucceeds(t, s, formatChange(first.URL, ""), tenantKey)
	})
}

func TestUpdateDestination_NonAdminChangesTokenOrigin_MustRestateClientSecret(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		firstURL, secondURL, tenantKey := st.NewReceiver(t).URL, st.NewReceiver(t).URL, createTenantKeyHeader(t, s)
		formatAuth := func(tokenURL, secret string) string {
			return formatAuthMember(t, &tidings.Auth{Type: tidings.AuthOAuth2, TokenURL: tokenURL, ClientID: "c", ClientSecret: secret})
		}
		createDestination(t, s, "d", firstURL, `"headers":{"X-Api-Key":"k"},`+formatAuth(firstURL+"/token", "s-1"))
		assertProblem(t, patchDestination(s, "d", "{"+formatAuth(secondURL+"/token", tidings.Masked)+"}", tenantKey), http.StatusUnprocessableEntity, "auth.clientSecret")
		requirePatchSucceeds(t, s, "{"+formatAuth(firstURL+"/v2/token", tidings.Masked)+"}", tenantKey)
		requirePatchSucceeds(t, s, "{"+formatAuth(secondURL+"/token", "s-2")+"}", tenantKey)
	})
}
