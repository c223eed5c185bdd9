package domain

import "errors"

// ErrCorrupt marks an error that a corrupt database page caused. A retry fails again, but other rows may be unaffected.
var ErrCorrupt = errors.New("a database page is corrupt")

// WrapCorrupt makes err match ErrCorrupt, and keeps its message.
func WrapCorrupt(err error) error { return corruptionError{err} }

type corruptionError struct{ error }

func (e corruptionError) Unwrap() []error { return []error{e.error, ErrCorrupt} }
