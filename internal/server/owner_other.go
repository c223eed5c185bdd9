//go:build !unix

package server

// copyOwner does nothing on systems where a file inherits its permissions from its directory.
func copyOwner(_, _ string) error { return nil }
