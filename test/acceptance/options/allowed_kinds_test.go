package options

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestAllowedKinds_ServerDefault_AppliesOnlyToNewTenants(t *testing.T) {
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		assertAllowedKinds := func(name, expected string) {
			t.Helper()
			testutil.AssertEqual(t, "allowedKinds of "+name, fmt.Sprint(testutil.RequireValue(s.Client.Tenant(t.Context(), name))(t).AllowedKinds), expected)
		}
		receiver := st.NewReceiver(t)
		_, err := s.Client.For("free").CreateDestination(t.Context(), tidings.NewDestination{URL: &receiver.URL})
		if !tidings.HasCode(err, tidings.CodeLimitReached) {
			t.Errorf("create a webhook destination: err=%v, expected limit_reached", err)
		}
		st.PublishEvent(t, s.Client.For("free"), tidings.Event{})
		assertAllowedKinds("free", "[slack discord]")
		testutil.RequireValue(s.Client.SetTenant(t.Context(), "pro", tidings.TenantChange{AllowedKinds: &[]tidings.Kind{tidings.Webhook}}))(t)
		st.CreateReceiverDestination(t, s.Client.For("pro"), tidings.DestinationChange{})

		s.Config.AllowedKinds = []string{"none"}
		s.RestartServer()
		assertAllowedKinds("free", "[slack discord]")
		if response := s.SendRequest("PUT /v1/tenants/trial", "{}"); response.Status != http.StatusOK || !strings.Contains(response.Body, `"allowedKinds":[]`) {
			t.Errorf("create a tenant: response=%d %s, expected an empty allowedKinds", response.Status, response.Body)
		}
	}, func(c *server.Config) { c.AllowedKinds = []string{"discord", " slack"} })
}
