// Package demo runs the real server in a temporary directory, with local receivers and sample traffic for the console.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/server"
)

//go:embed catalog.yaml
var catalogYAML []byte

// waitTimeout limits waits that normally take milliseconds.
const waitTimeout = time.Minute

// Config holds the settings of the demo.
type Config struct {
	Listen                     string // default: the server's default address, or a free port if that one is in use
	ShouldExitAfterFirstEvents bool
	Version                    string
	Out                        io.Writer
	HasColor                   bool
	Log                        *slog.Logger
}

type demo struct {
	Config
	printer
	server   *server.Server
	receiver *receiverServer
	clock    *simulatedClock
}

// A simulatedClock lags behind real time while the history is generated, so that the history consists of real deliveries.
type simulatedClock struct{ lag atomic.Int64 }

func (c *simulatedClock) getTime() time.Time { return time.Now().Add(-time.Duration(c.lag.Load())) }

// RunDemo runs the demo until ctx is cancelled, and then removes its temporary directory.
func RunDemo(ctx context.Context, config Config) error {
	directory, err := os.MkdirTemp("", "tidings-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(directory)
	d := &demo{Config: config, out: config.Out, hasColor: config.HasColor, clock: &simulatedClock{}}
	if !d.ShouldExitAfterFirstEvents {
		d.clock.lag.Store(int64(historyDuration))
	}
	if d.receiver, err = startReceiverServer(d.clock, &d.printer); err != nil {
		return err
	}
	defer d.receiver.stopServer()
	if d.server, err = d.openServer(ctx, directory); err != nil {
		return err
	}
	serverCtx, stop := context.WithCancel(ctx)
	serverResult := make(chan error, 1)
	go func() {
		serverResult <- d.server.Run(serverCtx)
		stop()
	}()
	err = d.runScenario(serverCtx)
	if ctx.Err() != nil && !d.ShouldExitAfterFirstEvents {
		err = nil // Ctrl-C is the normal way to stop the demo
	}
	stop()
	return errors.Join(err, <-serverResult)
}

func (d *demo) openServer(ctx context.Context, directory string) (*server.Server, error) {
	settings := server.GetDefaultSettings()
	settings.Data, settings.Catalog, settings.Drain = directory, filepath.Join(directory, "catalog.yaml"), server.Duration(time.Second)
	settings.AllowNetwork = []server.Network{server.Network(netip.MustParsePrefix("127.0.0.1/32"))}
	if d.Listen != "" {
		settings.Listen = d.Listen
	} else if probe, err := net.Listen("tcp", settings.Listen); err != nil || probe.Close() != nil {
		settings.Listen = "127.0.0.1:0"
	}
	if err := os.WriteFile(settings.Catalog, catalogYAML, 0o600); err != nil {
		return nil, err
	}
	return server.OpenServer(ctx, server.Config{Settings: settings, Version: d.Version, Log: d.Log, Now: d.clock.getTime,
		Keys: server.Keys{Admin: auth.NewSecret(), Master: auth.NewSecret()}})
}

func (d *demo) runScenario(ctx context.Context) error {
	d.printIntroduction(d.server.URL)
	if err := d.createDestinations(ctx); err != nil {
		return err
	}
	if !d.ShouldExitAfterFirstEvents {
		if err := d.simulateHistory(ctx); err != nil {
			return err
		}
	}
	if err := d.deliverFirstEvents(ctx); err != nil || d.ShouldExitAfterFirstEvents {
		return err
	}
	link, err := d.server.Service.CreateConsoleLink(ctx)
	if err != nil {
		return err
	}
	d.printInstructions(link.URL, d.server.URL, d.server.AdminKey, d.receiver.url+sandboxPath)
	return d.publishBackgroundEvents(ctx)
}

// waitUntil polls condition until it returns true or an error, for up to waitTimeout.
func waitUntil(ctx context.Context, description string, condition func() (bool, error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, waitTimeout, errors.New("timed out waiting for "+description))
	defer cancel()
	for {
		if ok, err := condition(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(3 * time.Millisecond):
		}
	}
}
