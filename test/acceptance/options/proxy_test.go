package options

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/chattest"
	"github.com/tidings/tidings/internal/testutil/egresstest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// configureProxy sets the proxy, resolves every name to a private address, and fails the test if any other address is dialled.
func configureProxy(t *testing.T, proxy *egresstest.Proxy) st.Option {
	return func(c *server.Config) {
		c.Proxy = proxy.URL.String()
		c.Egress.ResolveHost = func(_ context.Context, _, host string) ([]netip.Addr, error) {
			if address, err := netip.ParseAddr(host); err == nil {
				return []netip.Addr{address}, nil
			}
			return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
		}
		c.Egress.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			if address != proxy.URL.Host {
				t.Errorf("dialled %s, expected only the proxy", address)
				return nil, errors.New("address is not the proxy")
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		}
	}
}

func TestProxy_Configured_TunnelsEveryRequest(t *testing.T) {
	t.Parallel()
	proxy, ca, tokenServer := egresstest.NewProxy(t, nil), egresstest.NewCA(t), egresstest.NewTokenServer(t, nil)
	s, plaintextReceiver, slack := st.StartServer(t, configureProxy(t, proxy)), st.NewReceiver(t), chattest.NewSlack(t)
	tlsReceiver := egresstest.NewServer(t, &egresstest.TLSOptions{Certificate: ca.IssueCertificate("receiver"), ClientCA: ca}, tokenServer.RequireToken(st.NewReceiver(t)))
	auth, certificate := tokenServer.NewAuth(), ca.IssueCertificate("tidings")
	auth.CA, auth.Certificate, auth.PrivateKey = ca.PEM, certificate.PEM, certificate.KeyPEM
	createDestination(t, s, "plaintext", plaintextReceiver.URL, `"kind":"webhook"`)
	createDestination(t, s, "tls", tlsReceiver.URL, formatAuthMember(t, auth))
	createDestination(t, s, "slack", slack.URL, `"kind":"slack","rateLimit":100`)
	for _, id := range []string{"plaintext", "tls", "slack"} {
		testutil.AssertEqual(t, "state of the test delivery to "+id, testutil.RequireValue(s.Client.For("acme").TestDestination(t.Context(), id, tidings.Test{}))(t).State, tidings.Succeeded)
		testutil.AssertEqual(t, "state of the delivery to "+id, publishAndWaitForAttempt(t, s, id).State, tidings.Succeeded)
	}
	for _, url := range []string{plaintextReceiver.URL, tlsReceiver.URL, slack.URL, tokenServer.URL} {
		testutil.AssertEqual(t, "proxy targets include "+url, slices.Contains(proxy.ListTargets(), strings.Split(url, "/")[2]), true)
	}
	testutil.AssertEqual(t, "Proxy-Authorization at the receiver", plaintextReceiver.WaitForRequest().Header.Get("Proxy-Authorization"), "")
}

func TestProxy_PrivateTarget_IsBlockedByAddressGuard(t *testing.T) {
	t.Parallel()
	proxy, receiver := egresstest.NewProxy(t, nil), st.NewReceiver(t)
	s := st.StartServer(t, configureProxy(t, proxy))
	formatOAuth2Member := func(url string) string {
		return formatAuthMember(t, &tidings.Auth{Type: tidings.AuthOAuth2, TokenURL: url, ClientID: "c", ClientSecret: "s"})
	}
	createDestination(t, s, "target", "https://private.example/", `"kind":"webhook"`)
	createDestination(t, s, "token", receiver.URL, formatOAuth2Member("https://private.example/token"))
	for _, id := range []string{"target", "token"} {
		delivery := publishAndWaitForAttempt(t, s, id)
		testutil.AssertEqual(t, id, fmt.Sprint(delivery.Reason, " ", delivery.LastFailure), "unsafe_url blocked_address")
	}
	assertProblem(t, patchDestination(s, "target", `{"url":"https://10.0.0.1/"}`), http.StatusUnprocessableEntity, "url")
	assertProblem(t, patchDestination(s, "token", "{"+formatOAuth2Member("https://10.0.0.1/")+"}"), http.StatusUnprocessableEntity, "auth.tokenUrl")
	testutil.AssertEqual(t, "request count", len(proxy.ListTargets())+len(receiver.ListRequests()), 0)
}

func TestProxy_WrongPassword_FailsAttempt(t *testing.T) {
	t.Parallel()
	proxy := egresstest.NewProxy(t, nil)
	s := st.StartServer(t, configureProxy(t, proxy), func(c *server.Config) { c.Proxy = "http://user:CANARY@" + proxy.URL.Host })
	createDestination(t, s, "d", st.NewReceiver(t).URL, `"kind":"webhook"`)
	delivery := publishAndWaitForAttempt(t, s, "d")
	testutil.AssertEqual(t, "outcome", fmt.Sprint(delivery.State, " ", delivery.LastFailure), "pending proxy")
	testutil.AssertEqual(t, "the password appears in the error or log", strings.Contains(delivery.Attempts[0].Error+s.GetLog(), "CANARY"), false)
}
