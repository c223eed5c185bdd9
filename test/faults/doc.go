// Package faults runs the built binary under load while it injects faults, and verifies the guarantees with black-box checks.
// It requires Linux. See docs/faults.md.
package faults
