package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

const variablePrefix = "TIDINGS_"

// clientVariables are the variables without a flag that only client commands read.
var clientVariables = []string{"TIDINGS_URL", "TIDINGS_SECRET", "TIDINGS_KEY", "TIDINGS_KEY_FILE"}

// A secretVariable is a server setting that has no flag, because other users of the host can read a command line.
// It has a _FILE variant, and is a key of the configuration file.
type secretVariable struct {
	name, help    string
	allowsLiteral bool // in the configuration file, because not every value is secret
}

var secretVariables = []secretVariable{
	{name: "TIDINGS_ADMIN_KEY", help: "The API key that has every permission."},
	{name: "TIDINGS_MASTER_KEY", help: "The key that encrypts stored secrets."},
	{name: "TIDINGS_PREVIOUS_MASTER_KEY", help: "The master key that a rotation replaces."},
	{name: "TIDINGS_OIDC_CLIENT_SECRET", help: "The client secret for single sign-on. A public client has none."},
	{name: "TIDINGS_SMTP_URL", help: "The SMTP server for alert email, which is off without it.", allowsLiteral: true},
}

func (v secretVariable) isSet() bool {
	return os.Getenv(v.name) != "" || os.Getenv(v.name+"_FILE") != ""
}

// serviceLinkPattern matches the NAME=VALUE entries that Kubernetes injects for a service such as tidings or tidings-postgres.
// A name that ends in _PORT must have a URL value, so that a user's TIDINGS_PORT=8080 does not match.
var serviceLinkPattern = regexp.MustCompile(
	`^\w+_(SERVICE_HOST=|SERVICE_PORT(_\w+)?=|PORT=(tcp|udp|sctp)://|PORT_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?=)`)

// unsetEmptyVariables removes empty TIDINGS_ variables, which templates and Compose files produce, so that the defaults
// apply.
func unsetEmptyVariables() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, variablePrefix) {
			_ = os.Unsetenv(name) // fails only for a malformed name
		}
	}
}

// validateVariables rejects each TIDINGS_ variable that no command reads, because a default would silently apply instead.
// The error contains no value, which may be a secret.
func validateVariables(model *kong.Application, referencedNames []string) error {
	knownNames := slices.Concat(clientVariables, listFlagVariables(model.Node), referencedNames)
	for _, secret := range secretVariables {
		knownNames = append(knownNames, secret.name, secret.name+"_FILE")
	}
	var errs []error
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(name, variablePrefix) || slices.Contains(knownNames, name) || serviceLinkPattern.MatchString(variable) {
			continue
		}
		nearestName := findNearestName(strings.ToUpper(name), knownNames)
		errs = append(errs, fmt.Errorf("unknown environment variable %s: rename or unset it; the nearest known name is %s", name, nearestName))
	}
	return errors.Join(errs...)
}

// listFlagVariables returns the variables of the flags of command and of its subcommands.
func listFlagVariables(command *kong.Node) (names []string) {
	for _, flag := range command.Flags {
		names = append(names, flag.Envs...)
	}
	for _, subcommand := range command.Children {
		names = append(names, listFlagVariables(subcommand)...)
	}
	return names
}

func findNearestName(name string, knownNames []string) string {
	return slices.MinFunc(knownNames, func(a, b string) int {
		return cmp.Compare(computeEditDistance(name, a), computeEditDistance(name, b))
	})
}

// computeEditDistance returns the minimum number of byte insertions and deletions that transform a into b.
func computeEditDistance(a, b string) int {
	commonLengths := make([]int, len(b)+1) // one row of the longest common subsequence table
	for i := range len(a) {
		previousRow := slices.Clone(commonLengths)
		for j := range len(b) {
			if a[i] == b[j] {
				commonLengths[j+1] = previousRow[j] + 1
			} else {
				commonLengths[j+1] = max(previousRow[j+1], commonLengths[j])
			}
		}
	}
	return len(a) + len(b) - 2*commonLengths[len(b)]
}
