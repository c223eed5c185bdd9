package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/egresstest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestServe_ProxyConfigured_IgnoresStandardProxyVariables(t *testing.T) {
	t.Parallel()
	configured, other := egresstest.NewProxy(t, nil), egresstest.NewProxy(t, nil)
	s := binarytest.NewServer(t)
	s.Env = append(s.Env, "TIDINGS_PROXY="+configured.URL.String(), "HTTP_PROXY="+other.URL.String(), "NO_PROXY=*")
	s.StartProcess()
	client := s.Client.For("acme")
	destination, receiver := servertest.CreateReceiverDestination(t, client, tidings.DestinationChange{})
	servertest.PublishEvent(t, client, tidings.Event{})
	receiver.WaitForRequest()
	if !slices.Equal(configured.ListTargets(), []string{destination.Host}) || len(other.ListTargets()) > 0 {
		t.Errorf("TIDINGS_PROXY targets=%v, HTTP_PROXY targets=%v; expected only the first proxy to be used", configured.ListTargets(), other.ListTargets())
	}
	if password, _ := configured.URL.User.Password(); strings.Contains(s.GetLog(), password) {
		t.Error("the log contains the proxy's password")
	}
}
