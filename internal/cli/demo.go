package cli

import (
	"context"
	"log/slog"
	"os"

	"github.com/tidings/tidings/internal/cli/demo"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/platform/terminal"
)

type demoCommand struct {
	Listen string `placeholder:"ADDRESS" help:"Address of the API and the console. Default: 127.0.0.1:8080, or a free port if that one is in use."`
	Once   bool   `help:"Exit after the first events are delivered."`
}

func (c *demoCommand) Run(ctx context.Context, stdio *standardStreams) error {
	hasColor := terminal.IsTerminal(stdio.stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return demo.RunDemo(ctx, demo.Config{Listen: c.Listen, ShouldExitAfterFirstEvents: c.Once, Version: getVersion(), Out: stdio.stdout, HasColor: hasColor,
		Log: telemetry.NewLogger(stdio.stderr, slog.LevelError, false)})
}
