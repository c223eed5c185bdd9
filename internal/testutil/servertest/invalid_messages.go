package servertest

import (
	"crypto/rand"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/service"
	"github.com/tidings/tidings/internal/testutil"
)

// StoreInvalidMessage stores a message as if the source "orders" had rejected it, and returns its id.
func (s *Server) StoreInvalidMessage(tenant, body string) string {
	s.t.Helper()
	message := service.RejectedMessage{Identity: rand.Text(), Tenant: tenant, Position: "queue orders", Error: "type is required",
		Headers: map[string]string{"content-type": "text/plain"}, Body: []byte(body)}
	testutil.RequireNoError(s.t, s.Service.StoreInvalidMessages(s.t.Context(), auth.NewSourceCaller("orders"), []service.RejectedMessage{message}))
	query := tidings.InvalidMessageQuery{Limit: 1}
	return testutil.RequireValue(s.Service.ListInvalidMessages(s.t.Context(), auth.NewSystemCaller(tenant), query))(s.t).Data[0].ID
}
