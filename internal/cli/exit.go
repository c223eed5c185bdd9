package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/terminal"
)

// Exit codes, as documented in docs/cli.md.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitInvalid     = 3
	exitDenied      = 4
	exitNotFound    = 5
	exitConflict    = 6
	exitUnavailable = 7
	exitInterrupted = 130
)

// An exitError is an error with an explicit exit code.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

func newExitError(code int, format string, arguments ...any) error {
	return exitError{fmt.Errorf(format, arguments...), code}
}

func getExitCode(err error) int {
	if exitErr, ok := errors.AsType[exitError](err); ok {
		return exitErr.code
	}
	if problem, ok := errors.AsType[*tidings.Problem](err); ok {
		return getProblemExitCode(problem)
	}
	if errors.Is(err, context.Canceled) {
		return exitInterrupted
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok && urlErr.Op != "parse" {
		return exitUnavailable
	}
	return exitFailed
}

func getProblemExitCode(problem *tidings.Problem) int {
	switch status := problem.Status; {
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		return exitUnavailable
	case problem.Code == "": // not a Tidings response, so a 404 does not mean that the resource is missing
		return exitFailed
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return exitDenied
	case status == http.StatusNotFound:
		return exitNotFound
	case status == http.StatusConflict || status == http.StatusGone:
		return exitConflict
	default:
		return exitInvalid
	}
}

// formatError formats err for a terminal. It escapes control characters, because err may quote a file or a server response.
func formatError(err error) string {
	text := terminal.EscapeText(err.Error())
	if problem, ok := errors.AsType[*tidings.Problem](err); ok && problem.Field == "tenant" && problem.Code == tidings.CodeInvalid {
		text += "\nOn the command line, set it with --tenant NAME."
	}
	return text
}
