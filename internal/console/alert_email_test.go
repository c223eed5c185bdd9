package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
	"github.com/tidings/tidings/internal/testutil/smtptest"
)

func TestAlertEmailPage_CustomerAndOperator_EditTheirOwnAddresses(t *testing.T) {
	smtp := smtptest.StartServer(t)
	s := servertest.StartServer(t, func(c *server.Config) {
		c.Keys.SMTPURL, c.Email.EmailFrom = "smtp://"+smtp.Address+"?tls=none", "alerts@example.com"
	})
	assertAddresses := func(tenant, expected string) {
		t.Helper()
		testutil.AssertEqual(t, "alertEmails of "+tenant, fmt.Sprint(testutil.RequireValue(s.Client.Tenant(t.Context(), tenant))(t).AlertEmails), expected)
	}
	const page = "/alert-email?tenant=acme"
	customer := newCustomerClient(t, s, "acme")
	customer.submitForm(page, encodeForm("alertEmails", " a@acme.example;\r\n\r\nb@acme.example,\u00a0c@acme.example\r\n")).
		assertContains("Your changes are saved", "b@acme.example").assertNotContains("Send a test message")
	for text, expected := range map[string]string{"a@acme.example\nnobody": "is not an address", strings.Repeat("a@acme.example ", 11): "at most 10"} {
		customer.sendRequest("POST "+page, encodeForm("alertEmails", text)).assertContains("Nothing was changed", expected)
	}
	customer.sendRequest("POST /alert-email/test?tenant=acme", "to=a@acme.example").requireStatus(http.StatusForbidden)
	assertAddresses("acme", "[a@acme.example b@acme.example c@acme.example]")

	operator := newOperatorClient(t, s)
	operator.submitForm("/alert-email", "alertEmails=ops@example.com")
	assertAddresses(tidings.OperatorTenant, "[ops@example.com]")
	operator.sendRequest("POST /alert-email/test", "to=ops").assertContains("one address such as")
	operator.sendRequest("POST /alert-email/test", "to=ops@example.com").assertContains("The SMTP server accepted the message")
	testutil.AssertEqual(t, "message count", len(smtp.ListMessages("ops@example.com")), 1)
}
