//go:build !linux

package sqlite

import "errors"

func preallocateFile(string, int64) error { return errors.ErrUnsupported }
