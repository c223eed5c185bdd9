package tidings_test

import (
	"os/exec"
	"strings"
	"testing"
)

const modulePath = "github.com/tidings/tidings"

// listDependencies returns the packages that match pattern and their transitive imports, excluding the standard library.
func listDependencies(t *testing.T, pattern string) []string {
	t.Helper()
	out, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", pattern).Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list %s: %v", pattern, err)
	}
	return strings.Fields(string(out))
}

func TestClientPackage_Dependencies_AreStandardLibraryOnly(t *testing.T) {
	if actual := listDependencies(t, "."); len(actual) != 1 {
		t.Errorf("dependencies = %v, expected only the package itself", actual)
	}
}

func TestReceiverPackages_Dependencies_ExcludeDriversAndServerLibraries(t *testing.T) {
	for _, path := range listDependencies(t, "./receiver/...") {
		for _, forbiddenPrefix := range []string{"modernc.org/", "github.com/jackc/", "github.com/danielgtaylor/", "github.com/prometheus/",
			"go.opentelemetry.io/", "github.com/alecthomas/kong", modulePath + "/internal/store", modulePath + "/internal/server"} {
			if strings.HasPrefix(path, forbiddenPrefix) {
				t.Errorf("the receiver packages depend on %s", path)
			}
		}
	}
}
