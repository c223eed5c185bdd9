// Package brokertest starts message brokers and an object store for tests, on loopback. Each server stops when its test ends,
// and keeps its address and its data through a restart.
package brokertest

import (
	"crypto/rand"
	"errors"
	"net"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/daemontest"
	"github.com/tidings/tidings/internal/testutil/egresstest"
)

// A Server is what every server in this package implements.
type Server interface {
	// StopServer stops the server gracefully.
	StopServer()
	// KillServer stops the server abruptly.
	KillServer()
	// StartServer starts a stopped server, and returns once it accepts requests.
	StartServer(t testing.TB)
	// CreateChannel creates a durable topic, stream, queue or bucket, and returns its name.
	CreateChannel(t testing.TB) string
	// ReadMessages returns every message that the channel has received, in order within each key. It consumes those of a queue,
	// and returns them again in later calls.
	ReadMessages(t testing.TB, channel string) []Message
}

// A Message is a record, message or object.
type Message struct {
	Key     string            // Kafka key, NATS subject, routing key, message group or object key
	Headers map[string]string // with lowercase names
	Body    []byte
}

// Options configures the authentication of a broker. The zero value requires none.
type Options struct {
	Username, Password string
	// CA, if not nil, issues the server's certificate. Clients must use TLS, with a certificate from the same CA.
	CA *egresstest.CA
}

func generateChannelName() string { return "test-" + strings.ToLower(rand.Text()[:12]) }

func formatLoopbackAddress(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// A process is a server program that can be started again with the same arguments.
type process struct {
	workspace *daemontest.Workspace
	readyText string
	argv      []string
	daemon    *daemontest.Daemon
}

func newProcess(t testing.TB, readyText string) *process {
	t.Helper()
	p := &process{workspace: testutil.RequireValue(daemontest.NewWorkspace())(t), readyText: readyText}
	p.workspace.Env = []string{"HOME=" + p.workspace.Directory}
	t.Cleanup(func() {
		p.KillServer()
		testutil.RequireNoError(t, p.workspace.RemoveDirectory())
	})
	return p
}

// startOnFreePort returns the address of the server.
func (p *process) startOnFreePort(t testing.TB, buildArgv func(port int) []string) (address string) {
	t.Helper()
	testutil.RequireNoError(t, daemontest.StartOnFreePort(func(port int) error {
		address, p.argv = formatLoopbackAddress(port), buildArgv(port)
		return p.startDaemon()
	}))
	return address
}

func (p *process) startDaemon() (err error) {
	p.daemon, err = p.workspace.StartDaemon(p.readyText, "KILL", p.argv...)
	return err
}

// writeTLSFiles creates ca.pem, certificate.pem and key.pem in the workspace.
func (p *process) writeTLSFiles(t testing.TB, ca *egresstest.CA) {
	t.Helper()
	certificate := ca.IssueCertificate("localhost")
	testutil.RequireNoError(t, errors.Join(p.workspace.WriteFile("ca.pem", ca.PEM),
		p.workspace.WriteFile("certificate.pem", certificate.PEM), p.workspace.WriteFile("key.pem", certificate.KeyPEM)))
}

// StartServer implements Server.
func (p *process) StartServer(t testing.TB) {
	t.Helper()
	testutil.RequireNoError(t, p.startDaemon())
}

// StopServer sends SIGTERM.
func (p *process) StopServer() { p.daemon.StopWithSignal(syscall.SIGTERM) }

// KillServer sends SIGKILL.
func (p *process) KillServer() {
	if p.daemon != nil {
		p.daemon.StopProcess()
	}
}
