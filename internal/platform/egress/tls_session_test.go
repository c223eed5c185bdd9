package egress

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
)

func sendOnNewConnection(t *testing.T, target *Target) Response {
	return target.SendRequest(t.Context(), Request{Timeout: longTimeout, RequiresNewConnection: true})
}

func TestSendRequest_NewConnection_ResumesOnlySessionOfSameCertificate(t *testing.T) {
	ca := egresstest.NewCA(t)
	for _, usesHTTP2 := range []bool{false, true} {
		server := egresstest.NewServer(t, &egresstest.TLSOptions{Certificate: ca.IssueCertificate("hook.example"), ClientCA: ca, EnablesHTTP2: usesHTTP2},
			http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprint(w, r.TLS.PeerCertificates[0].Subject.CommonName, " resumed=", r.TLS.DidResume)
			}))
		c := newClient(t, Config{AllowedNetworks: loopbackNetworks, RootCAs: ca.NewCertPool()})
		for _, name := range []string{"one", "other"} {
			certificate := ca.IssueCertificate(name)
			for _, expected := range []string{name + " resumed=false", name + " resumed=true"} {
				target := newTarget(t, c, server.URL, &tidings.Auth{Certificate: certificate.PEM, PrivateKey: certificate.KeyPEM})
				testutil.AssertEqual(t, "session", string(sendOnNewConnection(t, target).Body), expected)
			}
		}
		testutil.AssertEqual(t, "status without a certificate", sendOnNewConnection(t, newTarget(t, c, server.URL, nil)).Status, 0)
	}
}

func TestSendRequest_ServerAbortsResumption_PerformsFullHandshake(t *testing.T) {
	ca := egresstest.NewCA(t)
	server := egresstest.NewServer(t, &egresstest.TLSOptions{Certificate: ca.IssueCertificate("hook.example"), Configure: func(_ *http.Server, config *tls.Config) {
		config.UnwrapSession = func([]byte, tls.ConnectionState) (*tls.SessionState, error) {
			return nil, errors.New("session id context uninitialized")
		}
	}}, okHandler)
	target := newLoopbackTarget(t, server.URL, &tidings.Auth{CA: ca.PEM})
	for range 2 {
		assertStatus(t, sendOnNewConnection(t, target), http.StatusOK)
	}
	testutil.AssertEqual(t, "connection count", server.CountAcceptedConnections(), 3)
}
