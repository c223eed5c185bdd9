package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/tidings/tidings"
)

// A failureError describes why there was no response. It replaces the errors of net/http,
// which can quote bytes from the receiver, such as an echoed request.
type failureError struct {
	kind    tidings.Failure
	message string
}

func (e *failureError) Error() string { return e.message }

var (
	errInterrupted      = &failureError{tidings.FailureInterrupted, "the attempt was interrupted before a response was received"}
	errTimeout          = &failureError{tidings.FailureTimeout, "no response was received within the timeout"}
	errConnectionClosed = &failureError{tidings.FailureConnection, "the connection was closed before a response was received"}
)

// classifyRequestError attributes err to ctx if ctx was cancelled or its deadline has passed.
func classifyRequestError(ctx context.Context, err error) *failureError {
	if errors.Is(ctx.Err(), context.Canceled) {
		return errInterrupted
	}
	// ctx.Err may still be nil, because the dial has a separate timer that can fire first.
	if deadline, _ := ctx.Deadline(); !time.Now().Before(deadline) {
		return errTimeout
	}
	return classifyNetworkError(err)
}

func classifyNetworkError(err error) *failureError {
	if failure, ok := errors.AsType[*failureError](err); ok {
		return failure
	}
	if opError, ok := errors.AsType[*net.OpError](err); ok && opError.Op == "remote error" {
		// The text of a TLS alert comes from crypto/tls, not from the peer.
		return &failureError{tidings.FailureTLS, "the peer rejected the TLS connection (" + opError.Err.Error() + ")"}
	}
	if netError, ok := errors.AsType[net.Error](err); ok && netError.Timeout() {
		return errTimeout
	}
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return &failureError{tidings.FailureRefused, "the connection was refused: no process is listening on that port"}
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return &failureError{tidings.FailureConnection, "there is no route to the host"}
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE), errors.Is(err, syscall.EADDRNOTAVAIL):
		return &failureError{tidings.FailureConnection, "the sender has exhausted its file descriptors or local ports"}
	case errors.Is(err, errTooManyResends):
		return &failureError{tidings.FailureConnection, "the receiver repeatedly refused the request before processing it"}
	}
	if opError, ok := errors.AsType[*net.OpError](err); ok && opError.Op == "dial" {
		return &failureError{tidings.FailureConnection, "the connection could not be established"}
	}
	if description := describeProtocolError(err); description != "" {
		return &failureError{tidings.FailureConnection, description}
	}
	return errConnectionClosed
}

func classifyDNSError(err error) error {
	if dnsError, ok := errors.AsType[*net.DNSError](err); err == nil || ok && dnsError.IsNotFound {
		return &failureError{tidings.FailureDNS, "the host has no address in DNS"}
	}
	return &failureError{tidings.FailureDNS, "the DNS lookup of the host failed"}
}

func classifyHandshakeError(err error) error {
	if certificateError, ok := errors.AsType[x509.CertificateInvalidError](err); ok && certificateError.Reason == x509.Expired {
		kind := tidings.FailureCertificateExpired
		if time.Now().Before(certificateError.Cert.NotBefore) {
			kind = tidings.FailureCertificateNotYetValid
		}
		return &failureError{kind,
			"the certificate is valid only from " + certificateError.Cert.NotBefore.UTC().Format(time.RFC3339) +
				" to " + certificateError.Cert.NotAfter.UTC().Format(time.RFC3339)}
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return &failureError{tidings.FailureCertificate, "the certificate is for another host"}
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &failureError{tidings.FailureCertificate, "the certificate does not chain to a trusted authority: the authority is private, or an intermediate certificate is missing"}
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return &failureError{tidings.FailureTLS, "that port does not use TLS"}
	}
	if _, ok := errors.AsType[*net.OpError](err); ok || errors.Is(err, io.EOF) {
		return classifyNetworkError(err)
	}
	return &failureError{tidings.FailureTLS, "the TLS handshake failed"}
}
