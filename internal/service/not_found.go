package service

// IsNotFound reports whether the error of an operation means that a resource does not exist, or is hidden from the caller.
func IsNotFound(err error) bool { return isNotFound(err) }
