package bench

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// generateCertificate returns a certificate for host, and the new CA that signed it. A self-signed certificate would make
// handshakes cheaper than with real hosts: crypto/x509 verifies no signature if the certificate is itself a trusted root.
func generateCertificate(host string) (_ tls.Certificate, caPEM string, _ error) {
	notBefore, notAfter := time.Now().Add(-time.Hour), time.Now().AddDate(0, 1, 0)
	ca, err := issueCertificate(&x509.Certificate{Subject: pkix.Name{CommonName: "tidings bench CA"}, IsCA: true,
		BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign, NotBefore: notBefore, NotAfter: notAfter}, nil)
	if err != nil {
		return tls.Certificate{}, "", err
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "tidings bench"}, NotBefore: notBefore, NotAfter: notAfter}
	if address := net.ParseIP(host); address != nil {
		template.IPAddresses = []net.IP{address}
	} else {
		template.DNSNames = []string{host}
	}
	certificate, err := issueCertificate(template, &ca)
	return certificate, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Leaf.Raw})), err
}

// issueCertificate returns a certificate with a new key, which is self-signed if issuer is nil.
func issueCertificate(template *x509.Certificate, issuer *tls.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
