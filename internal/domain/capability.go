package domain

import "github.com/tidings/tidings"

// A Capability names a profile or a destination kind. During a rolling restart, only some nodes may have one.
type Capability string

// NewProfileCapability returns the capability to send with the named profile.
func NewProfileCapability(name string) Capability { return Capability("profile " + name) }

// NewKindCapability returns the capability to send to a destination of kind.
func NewKindCapability(kind tidings.Kind) Capability { return Capability("kind " + kind) }
