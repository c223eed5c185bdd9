package console_test

import (
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestNewTenantForm_AllowedKindsFlag_SelectsOnlyThoseKinds(t *testing.T) {
	s := servertest.StartServer(t, func(c *server.Config) { c.AllowedKinds = []string{"slack"} })
	page := newOperatorClient(t, s).getPage("/new-tenant").assertNotContains(`value="webhook" checked`)
	if !strings.Contains(page.Body, `value="slack" checked`) {
		t.Error("the slack checkbox is not checked")
	}
}
