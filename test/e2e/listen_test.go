package e2e

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// A backgroundCommand runs until the test ends. It then receives SIGINT, and must exit with code 0.
type backgroundCommand struct {
	t     *testing.T
	lines *bufio.Scanner
}

func startBackgroundCommand(t *testing.T, env []string, arguments ...string) backgroundCommand {
	command := binarytest.NewCommand(t, arguments...)
	command.Env, command.Stderr = append(command.Env, env...), t.Output()
	lines := bufio.NewScanner(testutil.RequireValue(command.StdoutPipe())(t))
	testutil.RequireNoError(t, command.Start())
	killTimer := time.AfterFunc(testutil.DefaultTimeout, func() { _ = command.Process.Kill() })
	t.Cleanup(func() {
		defer killTimer.Stop()
		testutil.RequireNoError(t, command.Process.Signal(os.Interrupt))
		testutil.RequireNoError(t, command.Wait())
	})
	return backgroundCommand{t, lines}
}

// waitForLine returns the last group of the next stdout line that matches pattern.
func (c backgroundCommand) waitForLine(pattern string) string {
	c.t.Helper()
	for c.lines.Scan() {
		c.t.Log(c.lines.Text())
		if match := regexp.MustCompile(pattern).FindStringSubmatch(c.lines.Text()); match != nil {
			return match[len(match)-1]
		}
	}
	c.t.Fatalf("stdout ended with no line that matches %s", pattern)
	return ""
}

func TestListen_DeliveredAndForwardedEvents_VerifiesBoth(t *testing.T) {
	t.Parallel()
	s := binarytest.StartServer(t)
	serverEnv := []string{"TIDINGS_URL=" + s.URL, "TIDINGS_KEY=" + servertest.AdminKey}
	for _, name := range []string{"mosaic", "standard-ed25519"} {
		t.Run(name, func(t *testing.T) {
			client := s.Client.For(name)
			testutil.RequireValue(client.SetTenant(t.Context(), name, tidings.TenantChange{Profile: &name}))(t)
			servertest.PublishEvent(t, client, tidings.Event{ID: "earlier"})
			app := startBackgroundCommand(t, nil, "listen", "--listen", "127.0.0.1:0", "--profile", name)
			secret, url := app.waitForLine(`sign with (\S+)`), app.waitForLine(`listening on (\S+)`)

			forwarder := startBackgroundCommand(t, append(serverEnv, "TIDINGS_SECRET="+secret), "listen", "--tenant", name, "--forward", url)
			forwarder.waitForLine("forwarding to .* as " + name)
			feedCommand := startBackgroundCommand(t, serverEnv, "events", "feed", "--tenant", name, "--follow")
			feedCommand.waitForLine("earlier")
			servertest.PublishEvent(t, client, tidings.Event{ID: "forwarded"})
			if id := app.waitForLine(`verified +order.created (\w+)`); id != "forwarded" {
				t.Errorf("first forwarded eventID=%s, expected forwarded", id)
			}
			forwarder.waitForLine("forwarded +204")
			feedCommand.waitForLine("forwarded")

			testutil.RequireValue(client.CreateDestination(t.Context(), tidings.NewDestination{
				URL: &url, SigningSecret: &secret}))(t)
			testutil.RequireValue(client.TestDestination(t.Context(), testutil.CollectAll(t, client.Destinations(t.Context(), tidings.Paging{}))[0].ID, tidings.Test{}))(t)
			app.waitForLine(`verified .*\(test\)`)
		})
	}
}

func TestSign_CurlCommand_SendsSignedBytes(t *testing.T) {
	t.Parallel()
	pgtest.RequireProgram(t, "curl")
	p, _ := profile.GetBuiltin("mosaicdeck")
	secret, receiver := p.NewSecret(), servertest.NewReceiver(t)
	keys := []profile.Key{testutil.RequireValue(p.ParseSecret(secret))(t)}
	allByteValues := []byte("-")
	for byteValue := range 256 {
		allByteValues = append(allByteValues, byte(byteValue), '1')
	}
	for _, c := range []struct{ path, body string }{
		{"", `@a-file`},
		{"/it's/../é?a[0]={b}", `{"s":"'$(exit 1)' %s \n"}` + "\r\n"},
		{"/hooks", string(allByteValues)},
		{"/hooks", strings.Repeat("large ", 50_000)},
	} {
		signCommand := binarytest.NewCommand(t, "sign", "--profile", p.Name, "--curl", "--url", receiver.URL+c.path)
		signCommand.Env, signCommand.Stdin = append(signCommand.Env, "TIDINGS_SECRET="+secret), strings.NewReader(c.body)
		shell := exec.Command(pgtest.RequireProgram(t, "sh"))
		shell.Env, shell.Stdin = append(os.Environ(), "no_proxy=*"), bytes.NewReader(testutil.RequireValue(signCommand.Output())(t))
		if output, err := shell.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		r := receiver.WaitForRequest()
		if err := p.VerifyRequest(r.Header, r.Target, r.Body, keys, time.Now()); err != nil || string(r.Body) != c.body {
			t.Errorf("%s: sent %.80q to %s: %v", c.path, r.Body, r.Target, err)
		}
	}
}

func TestCommands_ServerStopped_ReportNoServer(t *testing.T) {
	t.Parallel()
	s := binarytest.StartServer(t)
	s.StopGracefully()
	output, _ := binarytest.NewCommand(t, "tenants", "--data", s.DataDirectory).CombinedOutput()
	if !strings.Contains(string(output), "no server is running") {
		t.Errorf("output=%s, expected a no-server error", output)
	}
}
