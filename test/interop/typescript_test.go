package interop

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestTypeScriptClient_GeneratedFromOpenAPIDocument_CompilesAndRuns(t *testing.T) {
	node := pgtest.RequireProgram(t, "node")
	generator := pgtest.RequireProgram(t, "node_modules/.bin/openapi-typescript") // installed by npm ci
	modules := testutil.RequireValue(filepath.Abs("node_modules"))(t)
	server := binarytest.StartServer(t, "--catalog", "../../examples/catalog/foreshock.yaml", "--profile", "foreshock")
	key := servertest.AdminKey

	directory := t.TempDir()
	testutil.RequireNoError(t, os.CopyFS(directory, os.DirFS("testdata/typescript")))
	testutil.RequireNoError(t, os.Symlink(modules, filepath.Join(directory, "node_modules")))
	runNode := func(arguments ...string) string {
		t.Helper()
		command := exec.CommandContext(t.Context(), node, arguments...)
		command.Dir = directory
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("node %s: %v\n%s", arguments[0], err, output)
		}
		return string(output)
	}
	for name, query := range map[string]string{"foreshock": "", "standard": "?profile=standard", "mosaic": "?profile=mosaic"} {
		downloadFile(t, server.URL+"/openapi.json"+query, key, filepath.Join(directory, name+".json"))
		runNode(generator, name+".json", "-o", name+".d.ts")
	}
	runNode("node_modules/typescript-7/bin/tsc", "--project", ".")
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	output := runNode("main.mjs", server.URL, key, receiver.URL)
	testutil.AssertEqual(t, "client output", output, "whsec_ schema_violation order.created exposure.revoked STALE\n")
}

func downloadFile(t *testing.T, url, key, path string) {
	t.Helper()
	request := testutil.RequireValue(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))(t)
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := http.DefaultClient.Do(request)
	testutil.RequireNoError(t, err)
	defer response.Body.Close()
	testutil.AssertEqual(t, "status of "+url, response.StatusCode, http.StatusOK)
	testutil.RequireNoError(t, os.WriteFile(path, testutil.RequireValue(io.ReadAll(response.Body))(t), 0o600))
}
