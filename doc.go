// Package tidings defines the types of the Tidings API and a client for it.
//
// The client retries transient failures, sets idempotency keys automatically,
// and never re-encodes an event's data. It depends only on the standard library.
package tidings
