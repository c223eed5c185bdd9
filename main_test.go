package tidings_test

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"testing"

	"github.com/tidings/tidings/internal/server"
)

// The examples run against a real server, and a receiver that responds 200 to every request.
var serverURL, adminKey, receiverURL string

func TestMain(m *testing.M) {
	if err := runWithServer(func() { m.Run() }); err != nil {
		log.Fatal(err)
	}
}

func runWithServer(runTests func()) (err error) {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	config := server.Config{Settings: server.GetDefaultSettings(), Log: slog.New(slog.DiscardHandler)}
	config.Listen, config.AllowNetwork = "127.0.0.1:0", []server.Network{server.Network(netip.MustParsePrefix("127.0.0.1/32"))}
	if config.Data, err = os.MkdirTemp("", "tidings-examples-"); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	s, err := server.OpenServer(ctx, config)
	if err == nil {
		serverURL, adminKey, receiverURL = s.URL, s.AdminKey, receiver.URL
		stopped := make(chan error)
		go func() { stopped <- s.Run(ctx) }()
		runTests()
		stop()
		err = <-stopped
	}
	return errors.Join(err, os.RemoveAll(config.Data))
}
