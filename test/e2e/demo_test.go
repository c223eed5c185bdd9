package e2e

import (
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

func TestDemoOnce_DefaultPortInUse_PrintsRetry(t *testing.T) {
	if listener, err := net.Listen("tcp", "127.0.0.1:8080"); err == nil { // on error, the port is already in use
		defer listener.Close()
	}
	output, err := binarytest.NewCommand(t, "demo", "--once").CombinedOutput()
	var steps []string
	for _, step := range regexp.MustCompile(`(failed|received) +(\S+) +signature verified`).FindAllStringSubmatch(string(output), -1) {
		steps = append(steps, step[1]+" "+step[2])
	}
	expected := []string{"failed order.created", "received order.created", "received order.paid", "received order.shipped"}
	if err != nil || !slices.Equal(steps, expected) || strings.Contains(string(output), "\x1b") {
		t.Errorf("err=%v, expected one failure, three deliveries and no escape sequence in:\n%s", err, output)
	}
}

func TestDemo_PrintedCurlCommandThenInterrupt_DeliversAndRemovesFiles(t *testing.T) {
	pgtest.RequireProgram(t, "curl")
	demo := binarytest.StartDemo(t, "--listen", "127.0.0.1:0")
	curl := regexp.MustCompile(`(?s)curl .*?\n\n`).FindString(demo.Output)
	if output, err := exec.Command("sh", "-c", curl).Output(); err != nil || !strings.Contains(string(output), `"deliveries":1`) {
		t.Fatalf("%s: output=%s, err=%v", curl, output, err)
	}
	if line := demo.ReadUntilLine("order.created"); !strings.Contains(line, "signature verified, responded with 200") {
		t.Errorf("line=%q, expected a verified delivery", line)
	}

	// Every signature is valid, so the only failures are the simulated statuses.
	client := tidings.NewClient(demo.URL, demo.AdminKey)
	statuses := map[int]bool{}
	for _, d := range testutil.CollectAll(t, client.Deliveries(t.Context(), tidings.DeliveryQuery{})) {
		statuses[d.LastStatus] = true
	}
	if !statuses[200] || !statuses[308] || !statuses[502] || !statuses[503] || statuses[400] || statuses[401] {
		t.Errorf("statuses=%v, expected 200, 308, 502 and 503, and neither 400 nor 401", statuses)
	}

	demo.SendInterrupt()
	if remainingFiles := testutil.RequireValue(os.ReadDir(demo.TempDirectory))(t); len(remainingFiles) > 0 {
		t.Errorf("temporary files were not removed: %v", remainingFiles)
	}
}
