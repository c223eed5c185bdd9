// Package smtptest runs Mailpit, a real SMTP server, on loopback.
package smtptest

import (
	"encoding/json/v2"
	"fmt"
	"net"
	"net/http"
	"net/mail"
	"slices"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/daemontest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

// A Server keeps its address and its messages across restarts. It stops when its test ends.
type Server struct {
	// Address is the host and port for SMTP.
	Address string

	t          testing.TB
	argv       []string
	apiAddress string
	workspace  *daemontest.Workspace
	daemon     *daemontest.Daemon
}

// A Message is a received email, as Mailpit parsed it.
type Message struct {
	ID, MessageID       string
	From                mail.Address
	To                  []mail.Address
	Subject, Text, HTML string
	Inline              []struct{ ContentID, ContentType string }
}

// StartServer starts Mailpit with additional flags.
func StartServer(t testing.TB, flags ...string) *Server {
	t.Helper()
	s := &Server{t: t, argv: append([]string{pgtest.RequireProgram(t, "mailpit"), "--database=mail.db", "--disable-version-check", "--smtp-disable-rdns"}, flags...)}
	s.workspace = testutil.RequireValue(daemontest.NewWorkspace())(t)
	t.Cleanup(func() {
		if s.daemon != nil {
			s.StopProcess()
		}
		testutil.RequireNoError(t, s.workspace.RemoveDirectory())
	})
	testutil.RequireNoError(t, daemontest.StartOnFreePort(func(port int) error {
		s.Address, s.apiAddress = fmt.Sprint("127.0.0.1:", port), fmt.Sprint("127.0.0.1:", port+1)
		return s.startDaemon()
	}))
	return s
}

func (s *Server) startDaemon() (err error) {
	// Mailpit logs that it is ready before it listens, so a port in use must be detected first.
	for _, address := range []string{s.Address, s.apiAddress} {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		listener.Close()
	}
	if s.daemon, err = s.workspace.StartDaemon("accessible via", "KILL", append(s.argv, "--smtp="+s.Address, "--listen="+s.apiAddress)...); err != nil {
		return err
	}
	for _, address := range []string{s.Address, s.apiAddress} {
		testutil.WaitUntil(s.t, "Mailpit listens on "+address, func() bool {
			conn, err := net.Dial("tcp", address)
			return err == nil && conn.Close() == nil
		})
	}
	return nil
}

// StopProcess begins an outage.
func (s *Server) StopProcess() { s.daemon.StopProcess() }

// StartStoppedProcess ends an outage.
func (s *Server) StartStoppedProcess() { testutil.RequireNoError(s.t, s.startDaemon()) }

// ListMessages returns the messages to recipient, oldest first.
func (s *Server) ListMessages(recipient string) (messages []Message) {
	var list struct {
		Messages []Message `json:"messages"`
	}
	s.fetchJSON("/api/v1/messages?limit=1000", &list)
	for _, message := range slices.Backward(list.Messages) {
		if message.To[0].Address == recipient {
			s.fetchJSON("/api/v1/message/"+message.ID, &message)
			messages = append(messages, message)
		}
	}
	return messages
}

func (s *Server) fetchJSON(path string, target any) {
	s.t.Helper()
	response, err := http.Get("http://" + s.apiAddress + path)
	testutil.RequireNoError(s.t, err)
	defer response.Body.Close()
	testutil.RequireNoError(s.t, json.UnmarshalRead(response.Body, target))
}
