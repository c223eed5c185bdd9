// Package interop tests the built binary against third-party libraries and programs. It is a
// separate module, so that the main module does not depend on them. See README.md.
package interop
