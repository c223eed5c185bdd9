package cli

import (
	"errors"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
)

// formatDestinationKinds lists the kinds that this binary registers, for help text and error messages.
func formatDestinationKinds() string {
	var names []string
	for _, descriptor := range server.ListDestinationKinds() {
		names = append(names, string(descriptor.Kind))
	}
	return strings.Join(names, ", ")
}

// checkURLFlagAllowed returns a usage error unless the URL of kind is known not to be a credential.
func checkURLFlagAllowed(kind tidings.Kind) error {
	for _, descriptor := range server.ListDestinationKinds() {
		if descriptor.Kind != kind {
			continue
		}
		if descriptor.IsURLSecret {
			return newExitError(exitUsage, "the URL of a %s destination is a credential: use --url-file instead of --url", kind)
		}
		return nil
	}
	return newExitError(exitUsage, "kind %q is not one of %s; if the server supports it, use --url-file instead of --url", kind, formatDestinationKinds())
}

// convertKindError turns the server's rejection of --kind into a usage error, and returns any other err unchanged.
func convertKindError(err error) error {
	if problem, ok := errors.AsType[*tidings.Problem](err); ok && problem.Code == tidings.CodeInvalid && problem.Field == "kind" {
		return exitError{err, exitUsage}
	}
	return err
}
