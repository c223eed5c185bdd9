// Package egresstest provides test fixtures for outgoing requests: certificates, and TLS receivers,
// a token server and a forward proxy that listen on loopback.
package egresstest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil"
)

// A Certificate is a certificate and its private key, as PEM.
type Certificate struct {
	PEM, KeyPEM string
	keyPair     tls.Certificate
}

// A CA is a private certificate authority.
type CA struct {
	Certificate
	t testing.TB
}

// NewCA returns a new self-signed certificate authority.
func NewCA(t testing.TB) *CA {
	t.Helper()
	return &CA{t: t, Certificate: createCertificate(t, nil, &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Test CA " + rand.Text()},
		NotAfter:              time.Now().Add(time.Hour),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	})}
}

// NewCertPool returns a pool that trusts only ca.
func (ca *CA) NewCertPool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(ca.keyPair.Leaf)
	return pool
}

// IssueCertificate returns a client and server certificate that is valid for name and 127.0.0.1.
func (ca *CA) IssueCertificate(name string) Certificate {
	return ca.issueWithExpiry(name, time.Now().Add(time.Hour))
}

// IssueExpiredCertificate returns a certificate for name that expired one minute ago.
func (ca *CA) IssueExpiredCertificate(name string) Certificate {
	return ca.issueWithExpiry(name, time.Now().Add(-time.Minute))
}

// IssueFutureCertificate returns a server certificate that is valid from an hour from now.
func (ca *CA) IssueFutureCertificate(name string) Certificate {
	return createCertificate(ca.t, &ca.keyPair, &x509.Certificate{DNSNames: []string{name}, NotBefore: time.Now().Add(time.Hour), NotAfter: time.Now().Add(2 * time.Hour)})
}

func (ca *CA) issueWithExpiry(name string, notAfter time.Time) Certificate {
	return createCertificate(ca.t, &ca.keyPair, &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		DNSNames:    []string{name},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter:    notAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	})
}

// createCertificate returns a self-signed certificate if issuer is nil.
func createCertificate(t testing.TB, issuer *tls.Certificate, template *x509.Certificate) Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testutil.RequireNoError(t, err)
	if template.NotBefore.IsZero() {
		template.NotBefore = time.Now().Add(-time.Hour)
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	testutil.RequireNoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	testutil.RequireNoError(t, err)
	c := Certificate{
		PEM:    string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		KeyPEM: string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
	}
	c.keyPair = testutil.RequireValue(tls.X509KeyPair([]byte(c.PEM), []byte(c.KeyPEM)))(t)
	return c
}
