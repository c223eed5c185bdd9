package daemontest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// A Workspace is a temporary working directory for child processes. It is removed even
// if the test process is killed.
type Workspace struct {
	Directory string
	// Env is added to the environment of each child, which inherits only PATH.
	Env []string

	attributes     *syscall.SysProcAttr
	cleanupCommand *exec.Cmd
	cleanupPipe    io.Closer
}

// A program that is stopping may still write to the directory, so the removal is retried once.
const cleanupScript = `read _; cd /; rm -rf "$1" || { sleep 2; rm -rf "$1"; }`

// NewWorkspace returns a workspace whose children run as the current user.
func NewWorkspace() (*Workspace, error) { return newWorkspace(false) }

// NewUnprivilegedWorkspace returns a workspace for a program that refuses to run as root.
func NewUnprivilegedWorkspace() (*Workspace, error) { return newWorkspace(true) }

func newWorkspace(dropsPrivileges bool) (*Workspace, error) {
	directory, err := os.MkdirTemp("", "daemontest-")
	if err != nil {
		return nil, err
	}
	w := &Workspace{Directory: directory}
	w.attributes, err = prepareChildAttributes(directory, dropsPrivileges)
	if err == nil {
		w.cleanupCommand = w.NewCommand("/bin/sh", "-c", cleanupScript, "sh", directory)
		w.cleanupPipe, err = startWithStdinPipe(w.cleanupCommand)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("prepare %s: %w", directory, err), os.Remove(directory))
	}
	return w, nil
}

// startWithStdinPipe starts cmd with a pipe as its stdin. cmd reads EOF when the pipe is closed,
// or when this process exits for any reason.
func startWithStdinPipe(cmd *exec.Cmd) (io.Closer, error) {
	stdinPipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return stdinPipe, cmd.Start()
}

// NewCommand returns a command that runs in the workspace.
func (w *Workspace) NewCommand(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = w.Directory
	cmd.SysProcAttr = w.attributes
	// Variables such as PG* and AWS_* must not be inherited, and StartDaemon matches English log lines.
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH") + ":/usr/bin:/bin", "LC_ALL=C"}, w.Env...)
	return cmd
}

// WriteFile creates a file that the child processes can read. The directory's mode excludes other users.
func (w *Workspace) WriteFile(name, content string) error {
	path := filepath.Join(w.Directory, name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		return err
	}
	return os.Chmod(path, 0o644) // regardless of the umask
}

// RemoveDirectory deletes the workspace. Its daemons must have exited.
func (w *Workspace) RemoveDirectory() error {
	w.cleanupPipe.Close()
	if err := w.cleanupCommand.Wait(); err != nil {
		return fmt.Errorf("remove %s: %w", w.Directory, err)
	}
	return nil
}
