// Package noisy checks, against the built binary, that tenants that exhaust every shared resource do not harm a quiet one.
// See docs/isolation.md.
package noisy
