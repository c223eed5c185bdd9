package brokertest

import (
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tidings/tidings/internal/platform/broker"
	"github.com/tidings/tidings/internal/platform/broker/natsclient"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

// NATS is a nats-server process with JetStream.
type NATS struct {
	*process
	URL, Address string
	options      Options
}

// StartNATS starts a server. flags are added to its command line.
func StartNATS(t testing.TB, options Options, flags ...string) *NATS {
	t.Helper()
	argv := append([]string{pgtest.RequireProgram(t, "nats-server"), "--jetstream", "--store_dir", "data", "--addr", "127.0.0.1"}, flags...)
	n := &NATS{process: newProcess(t, "Server is ready"), options: options}
	if options.Username != "" {
		argv = append(argv, "--user", options.Username, "--pass", options.Password)
	}
	if options.CA != nil {
		n.writeTLSFiles(t, options.CA)
		argv = append(argv, "--tlsverify", "--tlscacert", "ca.pem", "--tlscert", "certificate.pem", "--tlskey", "key.pem")
	}
	n.Address = n.startOnFreePort(t, func(port int) []string { return append(argv, "--port", strconv.Itoa(port)) })
	n.URL = natsclient.Schemes.FormatAddress(broker.Address{UsesTLS: options.CA != nil, Hosts: []string{n.Address}})
	return n
}

// NewClient returns a client that is closed when the test ends. It does not reconnect after a restart.
func (n *NATS) NewClient(t testing.TB) jetstream.JetStream {
	t.Helper()
	connection := testutil.RequireValue(natsclient.OpenConnection(t.Context(), natsclient.Config{
		Hosts: []string{n.Address}, Dialer: broker.DirectDialer{TLS: n.options.newTLSConfig(t)}, Username: n.options.Username, Password: n.options.Password,
	}))(t)
	t.Cleanup(connection.Close)
	return testutil.RequireValue(jetstream.New(connection))(t)
}

// CreateChannel creates a stream on disk, whose only subject is its name.
func (n *NATS) CreateChannel(t testing.TB) string {
	t.Helper()
	name := generateChannelName()
	testutil.RequireValue(n.NewClient(t).CreateStream(t.Context(), jetstream.StreamConfig{Name: name, Subjects: []string{name}}))(t)
	return name
}

// ReadMessages implements Server.
func (n *NATS) ReadMessages(t testing.TB, name string) (messages []Message) {
	t.Helper()
	client := n.NewClient(t)
	defer client.Conn().Close()
	stream := testutil.RequireValue(client.Stream(t.Context(), name))(t)
	for index := range stream.CachedInfo().State.LastSeq {
		stored := testutil.RequireValue(stream.GetMsg(t.Context(), index+1))(t)
		message := Message{Key: stored.Subject, Headers: map[string]string{}, Body: stored.Data}
		for name, values := range stored.Header {
			message.Headers[strings.ToLower(name)] = values[0]
		}
		messages = append(messages, message)
	}
	return messages
}
