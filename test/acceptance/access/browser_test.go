package access_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// A browser stores cookies, and follows no redirect. Cookies ignore the port, so it presents them to every node.
type browser struct {
	t      *testing.T
	client *http.Client
}

func newBrowser(t *testing.T) browser {
	return browser{t, &http.Client{Jar: testutil.RequireValue(cookiejar.New(nil))(t),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
}

// requireStatus sends a request such as "GET /keys", and stops the test unless the response has expectedStatus.
func (b browser) requireStatus(s *st.Server, expectedStatus int, requestLine, form string) st.Response {
	b.t.Helper()
	method, target, _ := strings.Cut(requestLine, " ")
	request := testutil.RequireValue(http.NewRequestWithContext(b.t.Context(), method, s.URL+target, strings.NewReader(form)))(b.t)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := b.client.Do(request)
	testutil.RequireNoError(b.t, err)
	defer response.Body.Close()
	body := string(testutil.RequireValue(io.ReadAll(response.Body))(b.t))
	if response.StatusCode != expectedStatus {
		b.t.Fatalf("%s: status=%d, expected %d: %s", requestLine, response.StatusCode, expectedStatus, body)
	}
	return st.Response{Status: response.StatusCode, Header: response.Header, Body: body}
}

func (b browser) requireSignedOut(s *st.Server) {
	b.t.Helper()
	b.requireStatus(s, http.StatusSeeOther, "GET /destinations", "")
}
