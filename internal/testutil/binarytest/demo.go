package binarytest

import (
	"bufio"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil"
)

// A Demo is a tidings demo process that has printed its sign-in link and admin key. It is killed when its test ends.
type Demo struct {
	URL, SignInLink, AdminKey string
	// Output is the output that was read so far.
	Output string
	// TempDirectory is the process's TMPDIR.
	TempDirectory string

	t       testing.TB
	command *exec.Cmd
	scanner *bufio.Scanner
}

// StartDemo starts tidings demo, and reads its startup output.
func StartDemo(t testing.TB, flags ...string) *Demo {
	t.Helper()
	d := &Demo{t: t, TempDirectory: t.TempDir(), command: NewCommand(t, append([]string{"demo"}, flags...)...)}
	d.command.Env, d.command.Stderr = append(d.command.Env, "TMPDIR="+d.TempDirectory), t.Output()
	output, err := d.command.StdoutPipe()
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, d.command.Start())
	t.Cleanup(func() { d.killProcess(); _ = d.command.Wait() }) // Wait fails if SendInterrupt already called it
	d.scanner = bufio.NewScanner(output)
	d.ReadUntilLine("Ctrl-C")
	d.SignInLink = regexp.MustCompile(`http://\S+/sign-in/\S+`).FindString(d.Output)
	d.URL, _, _ = strings.Cut(d.SignInLink, "/sign-in/")
	d.AdminKey = strings.TrimPrefix(regexp.MustCompile(`Bearer \w+`).FindString(d.Output), "Bearer ")
	return d
}

func (d *Demo) killProcess() { _ = d.command.Process.Kill() } // fails if the process has exited

// ReadUntilLine returns the next output line that contains text.
func (d *Demo) ReadUntilLine(text string) string {
	d.t.Helper()
	defer time.AfterFunc(2*testutil.DefaultTimeout, d.killProcess).Stop()
	for d.scanner.Scan() {
		d.Output += d.scanner.Text() + "\n"
		if strings.Contains(d.scanner.Text(), text) {
			return d.scanner.Text()
		}
	}
	d.t.Fatalf("the demo did not print %q:\n%s", text, d.Output)
	return ""
}

// SendInterrupt sends SIGINT, and fails the test unless the process exits with status 0.
func (d *Demo) SendInterrupt() {
	d.t.Helper()
	testutil.RequireNoError(d.t, d.command.Process.Signal(os.Interrupt))
	testutil.RequireNoError(d.t, d.command.Wait())
}
