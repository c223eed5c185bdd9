package console_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestTenantPages_PastedExternalID_WorkForOperatorAndCustomer(t *testing.T) {
	t.Parallel()
	s := servertest.StartServer(t)
	operator := newOperatorClient(t, s)
	for _, name := range []string{"auth0|5f7c8e", "gid://shopify/Shop/1", `CORP\o'neil+a#1&b`} {
		response := operator.submitForm("/new-tenant", encodeForm("name", name+"\u200b", "profile", "standard", "allowedKinds", "webhook")).requireStatus(http.StatusOK)
		response.assertContains(name)
		testutil.RequireValue(s.Client.Tenant(t.Context(), name))(t)
		destination, _ := servertest.CreateReceiverDestination(t, s.Client.For(name), tidings.DestinationChange{Description: new("Hook of " + name)})
		newCustomerClient(t, s, name).getPage("/destinations/" + destination.ID).requireStatus(http.StatusOK).assertContains("Hook of " + name)

		operator.submitForm("/tenants/"+url.PathEscape(name)+"/delete", encodeForm("confirm", name))
		if _, err := s.Client.Tenant(t.Context(), name); !tidings.HasCode(err, tidings.CodeNotFound) {
			t.Errorf("name=%q: err=%v after the deletion, expected not_found", name, err)
		}
	}
}
