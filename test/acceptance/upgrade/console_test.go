package upgrade

import (
	"io"
	"net/http"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
)

// requestPage sends a console request without following redirects.
func (f *fixture) requestPage(t *testing.T, method, path, cookie string) (status int, body string) {
	t.Helper()
	request := testutil.RequireValue(http.NewRequestWithContext(t.Context(), method, f.server.URL+path, nil))(t)
	request.Header.Set("Cookie", cookie)
	request.Close = true
	response, err := http.DefaultTransport.RoundTrip(request)
	testutil.RequireNoError(t, err)
	defer response.Body.Close()
	return response.StatusCode, string(testutil.RequireValue(io.ReadAll(response.Body))(t))
}

func (f *fixture) assertPageStatus(t *testing.T, method, path, cookie string, expected int) {
	t.Helper()
	actual, _ := f.requestPage(t, method, path, cookie)
	testutil.AssertEqual(t, "status of "+method+" "+path, actual, expected)
}

func TestUpgrade_Sessions_AuthenticateUntilParentKeyIsRevoked(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		f.assertPageStatus(t, http.MethodGet, "/keys", f.AdminSessionCookie, http.StatusOK)
		f.assertPageStatus(t, http.MethodGet, "/destinations/working", f.PortalSessionCookie, http.StatusOK)

		for _, key := range testutil.CollectAll(t, f.server.Client.Keys(t.Context(), tidings.Paging{})) {
			testutil.RequireNoError(t, f.server.Client.RevokeKey(t.Context(), key.ID))
		}
		f.assertPageStatus(t, http.MethodGet, "/keys", f.AdminSessionCookie, http.StatusSeeOther)
		f.assertPageStatus(t, http.MethodGet, "/destinations/working", f.PortalSessionCookie, http.StatusSeeOther)
	})
}

func TestUpgrade_PortalLink_IsRedeemableOnce(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		f.assertPageStatus(t, http.MethodPost, f.RedeemedPortalLink, "", http.StatusUnauthorized)
		f.assertPageStatus(t, http.MethodPost, f.PortalLink, "", http.StatusSeeOther)
		f.assertPageStatus(t, http.MethodPost, f.PortalLink, "", http.StatusUnauthorized)
	})
}

func TestUpgrade_Rollups_YieldRecordedSuccessRate(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		_, body := f.requestPage(t, http.MethodGet, "/", f.AdminSessionCookie)
		assertContains(t, "overview page", body, f.SuccessRate)
	})
}
