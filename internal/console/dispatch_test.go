package console_test

import (
	"net/http"
	"testing"

	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestDispatchBanner_Paused_LetsOnlyOperatorResume(t *testing.T) {
	t.Parallel()
	s := servertest.StartServer(t, func(c *server.Config) { c.Restored = true })
	operator := newOperatorClient(t, s)
	operator.getPage("/events").assertContains("Dispatch is paused", "Resume dispatch")
	newCustomerClient(t, s, "acme").getPage("/").assertNotContains("Dispatch is paused")
	operator.sendRequest("POST /dispatch/resume", "").requireStatus(http.StatusSeeOther)
	operator.getPage("/").assertNotContains("Dispatch is paused")
}
