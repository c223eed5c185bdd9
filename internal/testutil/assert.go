// Package testutil holds the assertions that tests share. Its subpackages are the harnesses and mock servers.
package testutil

import (
	"iter"
	"testing"
	"time"
)

// DefaultTimeout only ends a test that would otherwise hang.
const DefaultTimeout = time.Minute

// RequireNoError stops the test if err is not nil.
func RequireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// RequireValue returns the result of a call, or stops the test: RequireValue(os.ReadFile(path))(t).
func RequireValue[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		RequireNoError(t, err)
		return value
	}
}

// AssertEqual marks the test as failed, without stopping it, if actual differs from expected.
func AssertEqual[T comparable](t testing.TB, label string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s:\n  actual: %v\nexpected: %v", label, actual, expected)
	}
}

// CollectAll returns every item of a paginated list, or stops the test.
func CollectAll[T any](t testing.TB, list iter.Seq2[T, error]) (items []T) {
	t.Helper()
	for item, err := range list {
		RequireNoError(t, err)
		items = append(items, item)
	}
	return items
}

// WaitUntil polls condition, for state that has no notification. It stops the test after DefaultTimeout.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(DefaultTimeout)
	for interval := time.Millisecond; !condition(); interval = min(2*interval, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out after %s waiting until %s", DefaultTimeout, description)
		}
		time.Sleep(interval)
	}
}
