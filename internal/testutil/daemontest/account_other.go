//go:build !unix

package daemontest

import (
	"errors"
	"syscall"
)

func prepareChildAttributes(string, bool) (*syscall.SysProcAttr, error) {
	return nil, errors.ErrUnsupported
}
