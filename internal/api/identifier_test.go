package api_test

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

var externalTenantNames = []string{
	"auth0|5f7c8e", "samlp|acme|o'neil+test@example.com", "gid://shopify/Shop/1", "/9j+4AAQ==", `CORP\ann`, "ORG#12",
	"{3F2504E0-4F89-11D3-9A0C-0305E82C3301}", "arn:aws:iam::123456789012:user/ann", "a/../b", "~" + strings.Repeat("x", 254),
}

func TestTenantName_ExternalIDs_WorkInPathsQueriesAndCursors(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		for _, name := range externalTenantNames {
			testutil.RequireValue(s.Client.SetTenant(t.Context(), name, tidings.TenantChange{Profile: new("cloudevents")}))(t)
			testutil.AssertEqual(t, "name", testutil.RequireValue(s.Client.Tenant(t.Context(), name))(t).Name, name)
			_, receiver := st.CreateReceiverDestination(t, s.Client.For(name), tidings.DestinationChange{})
			st.PublishEvent(t, s.Client.For(name), tidings.Event{})
			var cloudEvent map[string]any
			testutil.RequireNoError(t, json.Unmarshal(receiver.WaitForRequest().Body, &cloudEvent))
			testutil.AssertEqual(t, "source", fmt.Sprint(cloudEvent["source"]), "/tenants/"+url.PathEscape(name))
			matches := testutil.CollectAll(t, s.Client.Tenants(t.Context(), tidings.TenantQuery{Prefix: name[:len(name)-1]}))
			testutil.AssertEqual(t, "prefix match count", len(matches), 1)
		}
		var listedNames []string
		for _, tenant := range testutil.CollectAll(t, s.Client.Tenants(t.Context(), tidings.TenantQuery{Limit: 1})) {
			listedNames = append(listedNames, tenant.Name)
			testutil.RequireNoError(t, s.Client.DeleteTenant(t.Context(), tenant.Name))
		}
		if expected := slices.Sorted(slices.Values(externalTenantNames)); !slices.Equal(listedNames, expected) {
			t.Errorf("names=%q, expected %q", listedNames, expected)
		}
	})
}

func TestPublish_InvalidIdentifier_NamesCause(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	for _, testCase := range []struct{ field, value, expectedDetail string }{
		{"id", "evt.123", "must not contain a dot"},
		{"tenant", "acme corp", "must not contain a space"},
		{"tenant", "auth0%7C5f7c8e", "must not contain U+0025 '%'"},
		{"tenant", "acme\u200b", "must not contain U+200B"},
		{"tenant", "..", "must not start with a dot"},
		{"tenant", "/", "must not be only a slash"},
		{"tenant", strings.Repeat("x", 256), "must be at most 255 characters"},
	} {
		response := s.SendRequest(publishLine, buildEventJSON(fmt.Sprintf(`%q:%q`, testCase.field, testCase.value)))
		assertProblem(t, testCase.value, response, http.StatusUnprocessableEntity, codeInvalid, testCase.field)
		if !strings.Contains(response.Body, testCase.expectedDetail) {
			t.Errorf("%s=%q: response=%s, expected %q", testCase.field, testCase.value, response.Body, testCase.expectedDetail)
		}
	}
}
