package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// The source is another server's /api/v1.
func TestImportSvix_EachOutcome_PrintsReportAndSetsExitCode(t *testing.T) {
	source, target, receiver := binarytest.StartServer(t), binarytest.StartServer(t), servertest.NewReceiver(t)
	createInSource := func(path, body string) {
		t.Helper()
		request := testutil.RequireValue(http.NewRequestWithContext(t.Context(), http.MethodPost, source.URL+"/api/v1"+path, strings.NewReader(body)))(t)
		request.Header.Set("Authorization", "Bearer "+servertest.AdminKey)
		response, err := http.DefaultClient.Do(request)
		testutil.RequireNoError(t, err)
		defer response.Body.Close()
		testutil.AssertEqual(t, "status of POST "+path, response.StatusCode, http.StatusCreated)
	}
	assertImport := func(token string, expectedExitCode int, expectedText string, flags ...string) {
		t.Helper()
		command := binarytest.NewCommand(t, append([]string{"import", "svix", "--from", source.URL}, flags...)...)
		command.Env = append(command.Env, "TIDINGS_URL="+target.URL, "TIDINGS_KEY="+servertest.AdminKey, "SVIX_AUTH_TOKEN="+token)
		output, err := command.CombinedOutput()
		t.Logf("flags=%q err=%v\n%s", flags, err, output)
		testutil.AssertEqual(t, "exit code", command.ProcessState.ExitCode(), expectedExitCode)
		testutil.AssertEqual(t, "output contains "+expectedText, strings.Contains(strings.Join(strings.Fields(string(output)), " "), expectedText), true)
		for _, secret := range []string{servertest.AdminKey, "CANARY", "whsec_"} {
			testutil.AssertEqual(t, "output contains "+secret, strings.Contains(string(output), secret), false)
		}
	}
	createInSource("/app", `{"name":"Acme","uid":"acme"}`)
	createInSource("/app/acme/endpoint", `{"url":"`+receiver.URL+`"}`)

	assertImport("", 2, "SVIX_AUTH_TOKEN must contain")
	assertImport("CANARY", 4, "status 401")
	assertImport(servertest.AdminKey, 1, "--profile is invalid", "--profile", "unknown")
	assertImport(servertest.AdminKey, 0, "Dry run: nothing was changed", "--dry-run")
	assertImport(servertest.AdminKey+"\r\n", 0, "endpoints 1 0 0 0 0")
	createInSource("/app/acme/endpoint", `{"url":"`+receiver.URL+`","headers":{"X-Api-Key":"CANARY"}}`)
	assertImport(servertest.AdminKey, 3, "incomplete Svix does not return the value of its header X-Api-Key")
	assertImport(servertest.AdminKey, 3, `"unchanged":2`, "--json")
}
