package cli

import (
	"context"
	"runtime"

	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/server"
)

type serveCommand struct {
	Config          string `env:"TIDINGS_CONFIG" secrets:"*" placeholder:"FILE" help:"A YAML file whose keys are these flags' names. Flags and variables override it."`
	server.Settings `embed:""`
}

func (*serveCommand) Help() string {
	return "The keys are read from TIDINGS_ADMIN_KEY and TIDINGS_MASTER_KEY, or their _FILE variants. On SQLite, the first start generates missing keys in --data. " +
		"TIDINGS_SMTP_URL, or its _FILE variant, turns on alert email."
}

func (c *serveCommand) Run(ctx context.Context, stdio *standardStreams, file *configFile) error {
	runtime.MemProfileRate = 0 // a dependency links the memory profiler, but its samples are never read
	keys, err := server.ReadKeysFromEnvironment()
	if err != nil {
		return err
	}
	log := telemetry.NewLogger(stdio.stderr, c.LogLevel, c.LogFormat == "json")
	s, err := server.OpenServer(ctx, server.Config{Settings: c.Settings, Keys: keys, Sources: file.sources, Version: getVersion(), Log: log})
	if err != nil {
		return err
	}
	log.Info("listening", "url", s.URL, "version", getVersion())
	go server.TuneHeap(ctx)
	return s.Run(ctx)
}
