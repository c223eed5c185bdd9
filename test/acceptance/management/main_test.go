// Package management_test tests event types, metadata, channels, attempt lists and operator events.
package management_test

import (
	"errors"
	"os"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

// runWithTenant runs a test on both databases, with a client of the tenant acme.
func runWithTenant(t *testing.T, test func(*testing.T, *servertest.Server, *tidings.Client), options ...servertest.Option) {
	t.Parallel()
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) { test(t, s, s.Client.For("acme")) }, options...)
}

// describeProblem returns the code and field of the error among results, or "" if it is nil.
func describeProblem[T any](_ T, err error) string {
	if problem, ok := errors.AsType[*tidings.Problem](err); ok {
		return string(problem.Code) + " " + problem.Field
	}
	if err != nil {
		return err.Error()
	}
	return ""
}
