package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/fairshare"
	"github.com/tidings/tidings/internal/store"
)

// ConvertToProblem maps the error of an operation to the problem that its caller receives. It logs internal errors.
func (s *Service) ConvertToProblem(err error) *tidings.Problem {
	if problem := findProblem(err); problem != nil {
		return problem
	}
	s.log.Error("an operation failed", "error", err)
	return domain.NewProblem(tidings.CodeInternal, "internal server error: see the server log for the cause")
}

// mapKnownError replaces err with its problem, if it has one, so that a trace records the code that the caller receives.
func mapKnownError(err error) error {
	if problem := findProblem(err); problem != nil {
		return problem
	}
	return err
}

// findProblem returns nil if err is nil or an internal error.
func findProblem(err error) *tidings.Problem {
	if problem, ok := errors.AsType[*tidings.Problem](err); ok {
		return problem
	}
	if notFound, ok := errors.AsType[*store.NotFoundError](err); ok {
		return domain.NewProblem(tidings.CodeNotFound, "%s", notFound)
	}
	if deleted, ok := errors.AsType[*store.DeletedTenantError](err); ok {
		return newDeletedTenantProblem(deleted.Name)
	}
	if exhausted, ok := errors.AsType[*fairshare.ExhaustedError](err); ok {
		return domain.NewShareExhaustedProblem(exhausted.Resource)
	}
	switch {
	case errors.Is(err, store.ErrIdempotencyKeyReused):
		return domain.NewFieldProblem(tidings.CodeKeyReused, "Idempotency-Key", "was already used with another body: use a new key for a new request")
	case errors.Is(err, store.ErrSecretSuperseded):
		return domain.NewProblem(tidings.CodeSecretSuperseded,
			"this request succeeded, but the secret has been changed since: rotate it with a new idempotency key to get one")
	case errors.Is(err, store.ErrResponseErased):
		return domain.NewProblem(tidings.CodeConflict, "this request succeeded, but its response has been erased since")
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, context.Canceled):
		return domain.NewProblem(tidings.CodeUnavailable, "the database is full or unavailable, or the server is overloaded: try again shortly")
	default:
		return nil
	}
}

// isNotFound reports whether err means that a resource does not exist, or is hidden from the caller.
func isNotFound(err error) bool {
	return store.IsNotFound(err) || tidings.HasCode(err, tidings.CodeNotFound)
}

// prefixItemField qualifies the field of a problem with the item at index in the request's list listName.
// It returns err unchanged if listName is empty, which means that the request is a single item.
func prefixItemField(listName string, index int, err error) error {
	problem, ok := errors.AsType[*tidings.Problem](err)
	if !ok || problem.Field == "" || listName == "" {
		return err
	}
	prefix := fmt.Sprintf("%s[%d].", listName, index)
	prefixed := *problem
	prefixed.Field, prefixed.Detail = prefix+problem.Field, prefix+problem.Detail
	return &prefixed
}
