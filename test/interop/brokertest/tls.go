package brokertest

import (
	"crypto/tls"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
)

// newTLSConfig returns a configuration for either side of a mutual TLS connection, or nil if o has no CA.
func (o Options) newTLSConfig(t testing.TB) *tls.Config {
	t.Helper()
	if o.CA == nil {
		return nil
	}
	certificate := o.CA.IssueCertificate("localhost")
	keyPair := testutil.RequireValue(tls.X509KeyPair([]byte(certificate.PEM), []byte(certificate.KeyPEM)))(t)
	return &tls.Config{Certificates: []tls.Certificate{keyPair}, RootCAs: o.CA.NewCertPool(),
		ClientCAs: o.CA.NewCertPool(), ClientAuth: tls.RequireAndVerifyClientCert}
}
