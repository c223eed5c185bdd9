package server

import (
	"bytes"
	"crypto/tls"
	"errors"
	"log/slog"
	"sync"

	"github.com/tidings/tidings/internal/platform/textfile"
)

// A certificateLoader reloads a renewed certificate without a restart.
type certificateLoader struct {
	chainPath, keyPath string
	log                *slog.Logger

	mu       sync.Mutex
	loaded   *tls.Certificate
	lastRead [2][]byte // the chain and the key, whether or not they were valid
}

// getCertificate returns the last valid pair while the two files do not match, as during a renewal.
// It compares their content, because a renewal may preserve modification times; that is cheap relative to a handshake.
func (l *certificateLoader) getCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	chain, chainErr := textfile.ReadFile(l.chainPath)
	key, keyErr := textfile.ReadFile(l.keyPath)
	if l.loaded != nil && bytes.Equal(chain, l.lastRead[0]) && bytes.Equal(key, l.lastRead[1]) {
		return l.loaded, nil
	}
	l.lastRead = [2][]byte{chain, key}
	var pair tls.Certificate
	err := errors.Join(chainErr, keyErr)
	if err == nil {
		pair, err = tls.X509KeyPair(chain, key)
	}
	switch {
	case err == nil:
		l.loaded = &pair
	case l.loaded == nil:
		return nil, err
	default:
		l.log.Warn("--tls-cert and --tls-key changed but cannot be used, so the previous certificate remains in use", "error", err)
	}
	return l.loaded, nil
}
