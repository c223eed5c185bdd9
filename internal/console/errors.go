package console

import (
	"net/http"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

// A service error has a code and a field only after Service.ConvertToProblem, which also logs an internal error.
// Code that converts an error must return the problem, not the original error, or it would be logged twice.

// ignoreErrorCode returns nil if err is nil or has the given code. Otherwise it returns err as a problem.
func (c *Console) ignoreErrorCode(err error, code tidings.Code) error {
	if err == nil {
		return nil
	}
	if problem := c.service.ConvertToProblem(err); problem.Code != code {
		return problem
	}
	return nil
}

// isValidationProblem reports whether the user can resolve problem by changing the form's input.
func isValidationProblem(problem *tidings.Problem) bool {
	return problem.Field != "" || problem.Status == http.StatusUnprocessableEntity || problem.Code == tidings.CodePreconditionFailed
}

// handleFormError shows a validation error in the form, by calling renderForm. It returns any other err as a problem.
func (rc *requestContext) handleFormError(err error, renderForm func() error) error {
	problem := rc.rewordForCustomer(rc.service.ConvertToProblem(err))
	if !isValidationProblem(problem) {
		return problem
	}
	rc.Form.problem = problem
	return renderForm()
}

// handleFilterError takes the error of a list operation, which can be nil. If a filter is invalid, it records the
// problem in the form and returns nil, so that the page is rendered with that filter marked.
func (rc *requestContext) handleFilterError(err error) error {
	if err == nil {
		return nil
	}
	problem := rc.service.ConvertToProblem(err)
	switch {
	case problem.Code == tidings.CodeInvalidCursor:
		return problem
	case isValidationProblem(problem):
		rc.Form.problem = problem
	case problem.Code == tidings.CodeNotFound:
		rc.Form.addFieldError("destination", "there is no such destination")
	case rc.Form.problem == nil:
		return problem
	}
	return nil
}

// rewordForCustomer replaces a problem about the tenant's destination limits, whose detail names settings that only the operator has.
func (rc *requestContext) rewordForCustomer(problem *tidings.Problem) *tidings.Problem {
	switch {
	case rc.IsOperator() || problem.Code != tidings.CodeLimitReached || !strings.Contains(rc.r.Pattern, "destination"):
		return problem
	case problem.Field == "kind":
		return domain.NewProblem(problem.Code, "your plan does not include this kind of destination. Contact us to add it")
	case problem.Field == "" && strings.HasSuffix(rc.r.Pattern, "/new-destination"):
		return domain.NewProblem(problem.Code, "you have as many destinations as your plan allows. Delete one, or contact us for more")
	}
	return problem
}

func (rc *requestContext) renderErrorPage(err error) {
	problem := rc.rewordForCustomer(rc.service.ConvertToProblem(err))
	if rc.renderPageWithStatus(problem.Status, "problem", problem) != nil {
		http.Error(rc.w, problem.Detail, problem.Status)
	}
}
