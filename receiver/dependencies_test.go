package receiver_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
)

// A public package must not depend on a database driver, a schema validator or a server library.
func TestPublicPackages_Dependencies_AreOnAllowlist(t *testing.T) {
	const module = "github.com/tidings/tidings"
	profileModules := []string{module, "github.com/goccy/go-yaml", "golang.org/x/text"}
	for path, allowed := range map[string][]string{module: {module}, module + "/receiver": profileModules, module + "/receiver/inbox": profileModules} {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", path).Output()
		testutil.RequireNoError(t, err)
		dependencies := slices.Compact(slices.Sorted(strings.FieldsSeq(string(out))))
		if !slices.Contains(dependencies, module) {
			t.Fatalf("go list output = %q, expected it to contain this module", out)
		}
		for _, name := range dependencies {
			if !slices.Contains(allowed, name) {
				t.Errorf("%s depends on %s, which is not on the allowlist", path, name)
			}
		}
	}
}
