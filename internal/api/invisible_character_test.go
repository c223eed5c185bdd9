package api_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestCreateDestination_InvisibleCharactersAroundURL_AreTrimmed(t *testing.T) {
	t.Parallel()
	s, receiver := st.StartServer(t), st.NewReceiver(t)
	for _, padding := range []string{"\u200b", "\ufeff ", "\u00a0\u2060", "\u200e\n", "\u3164"} {
		destination := testutil.RequireValue(s.Client.For("acme").CreateDestination(t.Context(), tidings.NewDestination{URL: new(padding + receiver.URL + padding)}))(t)
		testutil.AssertEqual(t, "url", strings.TrimSuffix(destination.URL, "/"), strings.TrimSuffix(receiver.URL, "/"))
	}
}

func TestCreateDestination_InvisibleCharacterInURLOrCredential_IsRejected(t *testing.T) {
	t.Parallel()
	s, receiverURL := st.StartServer(t), st.NewReceiver(t).URL
	for field, members := range map[string]string{
		"url":           `"url":"<URL>/a\u200bb"`,
		"headers.X-Key": `"url":"<URL>","headers":{"X-Key":"abc\u200b"}`,
		"auth.token":    `"url":"<URL>","auth":{"type":"bearer","token":"\u200babc"}`,
		"auth.password": `"url":"<URL>","auth":{"type":"basic","username":"ann","password":"abc\u200b"}`,
		"auth.tokenUrl": `"url":"<URL>","auth":{"type":"oauth2","clientId":"a","clientSecret":"b","tokenUrl":"<URL>/to\u200bken"}`,
		"signingSecret": `"url":"<URL>","profile":"github","signingSecret":"0123456789abcdef0123456789abcdef\u200b"`,
	} {
		response := s.SendRequest(createDestinationLine, "{"+strings.ReplaceAll(members, "<URL>", receiverURL)+"}")
		assertProblem(t, field, response, http.StatusUnprocessableEntity, codeInvalid, field)
		if !strings.Contains(response.Body, "U+200B") {
			t.Errorf("%s: response=%s, expected it to name U+200B", field, response.Body)
		}
	}
}
