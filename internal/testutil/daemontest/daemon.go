// Package daemontest runs server programs for tests. Neither a process nor its directory can outlive the test process.
package daemontest

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"time"
)

const startTimeout = 2 * time.Minute

// A Daemon is a server process.
type Daemon struct {
	process   *os.Process
	stdinPipe io.Closer
	exited    chan struct{}
}

// daemonScript execs the program, after forking a subshell that signals it when stdin reaches EOF.
const daemonScript = `signal=$1; shift; exec 3<&0
{ read _ <&3; kill -s "$signal" $$; } >/dev/null 2>&1 &
exec "$@" 3<&- </dev/null >&2`

// StartDaemon returns once the program has logged readyText. signalName is the signal that StopProcess sends.
func (w *Workspace) StartDaemon(readyText, signalName string, argv ...string) (*Daemon, error) {
	cmd := w.NewCommand("/bin/sh", append([]string{"-c", daemonScript, "sh", signalName}, argv...)...)
	output, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	d := &Daemon{exited: make(chan struct{})}
	if d.stdinPipe, err = startWithStdinPipe(cmd); err != nil {
		return nil, fmt.Errorf("start %s: %w", argv[0], err)
	}
	d.process = cmd.Process

	var log strings.Builder
	ready := make(chan struct{})
	go func() {
		defer close(d.exited)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if strings.Contains(lines.Text(), readyText) {
				close(ready)
				break
			}
			fmt.Fprintln(&log, lines.Text())
		}
		// Stderr reaches EOF when the program and all its children have exited.
		_, _ = io.Copy(io.Discard, output)
		_ = cmd.Wait()
	}()

	select {
	case <-ready:
		return d, nil
	case <-d.exited:
	case <-time.After(startTimeout):
		d.StopProcess()
	}
	return nil, fmt.Errorf("%s did not become ready:\n%s", argv[0], &log)
}

// StopProcess sends the signal that was passed to StartDaemon, and waits for the process to exit. It is idempotent.
func (d *Daemon) StopProcess() {
	d.stdinPipe.Close()
	<-d.exited
}

// StopWithSignal sends signal, and waits for the process to exit.
func (d *Daemon) StopWithSignal(signal os.Signal) {
	_ = d.process.Signal(signal) // fails if the process has exited
	<-d.exited
}

// PickPort returns a random port below the ephemeral range, so that no outgoing connection is assigned
// the port of a stopped server. It may be in use.
func PickPort() int { return 20000 + rand.IntN(12000) }

// StartOnFreePort calls start with up to 5 ports from PickPort, until it succeeds.
func StartOnFreePort(start func(port int) error) (err error) {
	for range 5 {
		err = start(PickPort())
		if err == nil {
			break
		}
	}
	return err
}
