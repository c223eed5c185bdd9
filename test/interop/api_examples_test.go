package interop

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/docgentest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// An apiExample is a program from docs/api.md, in a directory of its own, with a server to call.
type apiExample struct {
	t         *testing.T
	directory string
	server    *binarytest.Server
	receiver  *servertest.Receiver
}

// extractAPIExample saves the last code block under heading as fileName.
func extractAPIExample(t *testing.T, heading, fileName string) apiExample {
	blocks := docgentest.ExtractCodeBlocks(testutil.RequireValue(os.ReadFile("../../docs/api.md"))(t))[heading]
	if len(blocks) == 0 {
		t.Fatalf("docs/api.md has no code block under the heading %q", heading)
	}
	e := apiExample{t, t.TempDir(), binarytest.StartServer(t), servertest.NewReceiver(t)}
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(e.directory, fileName), []byte(blocks[len(blocks)-1]), 0o600))
	return e
}

func (e apiExample) runProgram(program string, arguments ...string) string {
	e.t.Helper()
	command := exec.CommandContext(e.t.Context(), program, arguments...)
	command.Dir, command.Stderr = e.directory, e.t.Output()
	command.Env = append(os.Environ(), "TIDINGS_URL="+e.server.URL, "TIDINGS_KEY="+servertest.AdminKey, "WEBHOOK_URL="+e.receiver.URL)
	output, err := command.Output()
	if err != nil {
		e.t.Fatalf("%s %q: %v\n%s", program, arguments, err, output)
	}
	return string(output)
}

// assertScenario checks that the program prints its destination's secret, its event's id, and every delivery of two pages.
func (e apiExample) assertScenario(program string, arguments ...string) {
	t, client := e.t, e.server.Client.For("acme")
	servertest.CreateReceiverDestination(t, client, tidings.DestinationChange{State: new(tidings.Paused)})
	testutil.RequireValue(client.PublishBatch(t.Context(), slices.Repeat([]tidings.Event{{Type: "earlier", Data: []byte(`{}`)}}, 120)))(t)

	lines := strings.Split(strings.TrimSpace(e.runProgram(program, arguments...)), "\n")
	deliveries := testutil.CollectAll(t, client.Deliveries(t.Context(), tidings.DeliveryQuery{}))
	if len(lines) != 2+len(deliveries) {
		t.Fatalf("the program printed %d lines, expected 2 and one for each of %d deliveries", len(lines), len(deliveries))
	}
	request := e.receiver.WaitForRequest()
	testutil.AssertEqual(t, "signed with the printed secret", request.IsSignedWith(lines[0]), true)
	testutil.AssertEqual(t, "event id", lines[1], request.Header.Get("Webhook-Id"))
	for i, delivery := range deliveries {
		testutil.AssertEqual(t, "delivery id", strings.Fields(lines[2+i])[0], delivery.ID)
	}
}

func TestAPIExamples_TypeScript_TypeChecksAndRuns(t *testing.T) {
	node := pgtest.RequireProgram(t, "node")
	generator := pgtest.RequireProgram(t, "node_modules/.bin/openapi-typescript")
	e := extractAPIExample(t, "TypeScript", "example.mts")
	testutil.RequireNoError(t, os.Symlink(testutil.RequireValue(filepath.Abs("node_modules"))(t), filepath.Join(e.directory, "node_modules")))
	downloadFile(t, e.server.URL+"/openapi.json", servertest.AdminKey, filepath.Join(e.directory, "openapi.json"))
	e.runProgram(node, generator, "openapi.json", "-o", "tidings.d.ts")
	// This declaration replaces @types/node, of which the example uses nothing else.
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(e.directory, "node.d.ts"), []byte("declare const process: { env: Record<string, string | undefined> };"), 0o600))
	e.runProgram(node, "node_modules/typescript-7/bin/tsc", "--strict", "--noEmit", "--module", "nodenext", "--target", "esnext", "example.mts", "node.d.ts")
	e.assertScenario(node, "example.mts")
}

func TestAPIExamples_Python_Runs(t *testing.T) {
	python := pgtest.RequireProgram(t, "python3")
	extractAPIExample(t, "Python", "example.py").assertScenario(python, "example.py")
}
