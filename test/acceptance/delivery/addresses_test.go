package delivery

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

const (
	// Only stubNetwork receives these, so they are never resolved or dialed.
	publicURL     = "https://hook.example.com/in"
	publicAddress = "93.184.215.14"
)

// A stubNetwork replaces DNS and the dialer. It connects every dial to its receiver on loopback.
type stubNetwork struct {
	receiver *egresstest.Server
	ca       *egresstest.CA

	mu              sync.Mutex
	resolvedAddress string // for every host; "" makes lookups fail
	dialedAddresses []string
}

func newStubNetwork(t *testing.T) *stubNetwork {
	ca := egresstest.NewCA(t)
	return &stubNetwork{ca: ca, receiver: egresstest.NewServer(t, &egresstest.TLSOptions{Certificate: ca.IssueCertificate("hook.example.com")},
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("Connection", "close")
		}))}
}

func (n *stubNetwork) setResolvedAddress(address string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.resolvedAddress = address
}

func (n *stubNetwork) listDialedAddresses() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.dialedAddresses)
}

// configureServer restores the default address guard, and routes all lookups and dials to n.
func (n *stubNetwork) configureServer(c *server.Config) {
	n.resolvedAddress, n.dialedAddresses = publicAddress, nil
	c.AllowNetwork, c.Egress.RootCAs = nil, n.ca.NewCertPool()
	c.Egress.ResolveHost = func(context.Context, string, string) ([]netip.Addr, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.resolvedAddress == "" {
			return nil, errors.New("DNS server is unavailable")
		}
		return []netip.Addr{netip.MustParseAddr(n.resolvedAddress)}, nil
	}
	c.Egress.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.dialedAddresses = append(n.dialedAddresses, address)
		return new(net.Dialer).DialContext(ctx, network, n.receiver.Listener.Addr().String())
	}
}

func TestGuarantee_NonPublicAddress_ReceivesNoRequest(t *testing.T) {
	n := newStubNetwork(t)
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, client *tidings.Client) {
		ctx := t.Context()
		createDestination(t, client, "hook", publicURL, destinationChange{})
		for _, url := range []string{"http://hook.example.com", "https://user:pw@hook.example.com", "https://[2001:db8::1]/", "https://10.0.0.1",
			"https://127.1", "https://0x0a.0.0.1", "https://012.0.0.1", "https://167772161", "https://100.64.0.1", "https://10.0.0.1."} {
			_, changeErr := client.ChangeDestination(ctx, "hook", destinationChange{URL: &url})
			_, tokenErr := client.ChangeDestination(ctx, "hook", destinationChange{Auth: &tidings.Auth{Type: tidings.AuthOAuth2, TokenURL: url, ClientID: "a", ClientSecret: "b"}})
			errs := []error{changeErr, tokenErr}
			for _, p := range s.Service.GetCatalog().ListProfiles() {
				_, err := client.CreateDestination(ctx, tidings.NewDestination{URL: &url, Profile: &p.Name})
				errs = append(errs, err)
			}
			if slices.ContainsFunc(errs, func(err error) bool { return !tidings.HasCode(err, tidings.CodeUnsafeURL) }) {
				t.Errorf("url=%s: errors=%v, expected unsafe_url for each", url, errs)
			}
		}
		waitForDeliveryState(t, client, servertest.PublishEvent(t, client, tidings.Event{}), tidings.Succeeded, 1)
		for _, address := range []string{"10.0.0.1", "100.64.0.1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"} {
			n.setResolvedAddress(address)
			delivery := waitForDeliveryState(t, client, servertest.PublishEvent(t, client, tidings.Event{}), "", 1)
			if testDelivery := testutil.RequireValue(client.TestDestination(ctx, "hook", tidings.Test{}))(t); delivery.Reason != tidings.UnsafeURL || testDelivery.Reason != tidings.UnsafeURL {
				t.Errorf("address=%s: delivery reason=%q and test reason=%q, expected unsafe_url", address, delivery.Reason, testDelivery.Reason)
			}
		}
		if actual := n.listDialedAddresses(); !slices.Equal(actual, []string{publicAddress + ":443"}) {
			t.Errorf("dialed addresses=%v, expected only %s:443", actual, publicAddress)
		}
	}, n.configureServer)
}

func TestDelivery_NetworkNoLongerAllowed_FailsAsUnsafeURL(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, client *tidings.Client) {
		destination, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{})
		s.Config.AllowNetwork = nil
		client = restartServer(s)
		if actual := waitForDeliveryState(t, client, servertest.PublishEvent(t, client, tidings.Event{}), tidings.Failed, 0); actual.Reason != tidings.UnsafeURL || len(receiver.ListRequests()) > 0 {
			t.Errorf("requestCount=%d and delivery=%+v, expected no request and the reason unsafe_url", len(receiver.ListRequests()), actual)
		}
		if _, err := client.ChangeDestination(t.Context(), destination.ID, destinationChange{URL: &receiver.URL}); err == nil || !strings.Contains(err.Error(), "--allow-network") {
			t.Errorf("error=%v, expected it to mention --allow-network", err)
		}
	})
}

func TestDelivery_DNSLookupFails_IsRetried(t *testing.T) {
	n := newStubNetwork(t)
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, client *tidings.Client) {
		n.setResolvedAddress("")
		createDestination(t, client, "", publicURL, destinationChange{Retry: servertest.NewRetrySchedule(time.Hour)})
		id := servertest.PublishEvent(t, client, tidings.Event{})
		if actual := waitForDeliveryState(t, client, id, "", 1); actual.State != tidings.Pending || actual.LastFailure != tidings.FailureDNS {
			t.Errorf("delivery=%+v, expected pending after a DNS failure", actual)
		}
		n.setResolvedAddress(publicAddress)
		s.AdvanceClock(2 * time.Hour)
		waitForDeliveryState(t, client, id, tidings.Succeeded, 2)
	}, n.configureServer)
}

func TestEgress_ProxyVariableSet_IsIgnored(t *testing.T) {
	// If the variable were used, the stub would record a dial of this address. net/http reads it only once, so this test must run first.
	t.Setenv("HTTPS_PROXY", servertest.NewReceiver(t).URL)
	n := newStubNetwork(t)
	client := servertest.StartServer(t, n.configureServer).Client.For("acme")
	client.HTTP.Transport.(*http.Transport).Proxy = nil // so that the API client does not read the variable
	createDestination(t, client, "plain", publicURL, destinationChange{})
	createDestination(t, client, "token", publicURL, destinationChange{Auth: &tidings.Auth{Type: tidings.AuthOAuth2, TokenURL: publicURL, ClientID: "a", ClientSecret: "b"}})
	testutil.RequireValue(client.TestDestination(t.Context(), "plain", tidings.Test{}))(t)
	testutil.RequireValue(client.TestDestination(t.Context(), "token", tidings.Test{}))(t)
	waitForDeliveryState(t, client, servertest.PublishEvent(t, client, tidings.Event{}), tidings.Succeeded, 1)
	if actual := slices.Compact(n.listDialedAddresses()); !slices.Equal(actual, []string{publicAddress + ":443"}) {
		t.Errorf("dialed addresses=%v, expected only %s:443", actual, publicAddress)
	}
}
