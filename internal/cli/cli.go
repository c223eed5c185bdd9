// Package cli holds the commands of the tidings binary and their flags.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
)

// version is set by the linker for a release.
var version string

type rootCommand struct {
	Version kong.VersionFlag `help:"Print the version."`

	Demo   demoCommand   `cmd:"" group:"Server" help:"Run a demo server, receiver and console in a temporary directory."`
	Serve  serveCommand  `cmd:"" group:"Server" help:"Run the server."`
	Check  checkCommand  `cmd:"" group:"Server" help:"Validate a catalog and print sample requests, or validate a configuration file."`
	Outbox outboxCommand `cmd:"" group:"Server" help:"Set up a transactional outbox."`

	Backup          backupCommand          `cmd:"" group:"Server" help:"Back up a SQLite database while it is in use."`
	Copy            copyCommand            `cmd:"" group:"Server" help:"Copy a SQLite installation to PostgreSQL."`
	RotateMasterKey rotateMasterKeyCommand `cmd:"" group:"Server" help:"Rotate the master key without downtime."`
	Bench           benchCommand           `cmd:"" group:"Server" help:"Benchmark a running server: throughput, latency and lost deliveries."`

	Import       importCommand       `cmd:"" group:"Operating" help:"Import from Svix."`
	Publish      publishCommand      `cmd:"" group:"Operating" help:"Publish events from a file or standard input."`
	Tenants      tenantsCommand      `cmd:"" group:"Operating" help:"Manage tenants, and create portal links."`
	Destinations destinationsCommand `cmd:"" group:"Operating" help:"Manage and test destinations."`
	Events       eventsCommand       `cmd:"" group:"Operating" help:"Read events and the feed."`
	EventTypes   eventTypesCommand   `cmd:"" group:"Operating" help:"Manage event types."`
	Deliveries   deliveriesCommand   `cmd:"" group:"Operating" help:"Inspect, replay and dismiss deliveries."`
	Replays      replaysCommand      `cmd:"" group:"Operating" help:"Replay the deliveries of a time range."`
	Conditions   conditionsCommand   `cmd:"" group:"Operating" help:"List, report and close conditions."`
	Suppressions suppressionsCommand `cmd:"" group:"Operating" help:"Suppress or erase a subject."`
	Keys         keysCommand         `cmd:"" group:"Operating" help:"Manage API keys."`
	ReaderKeys   readerKeysCommand   `cmd:"" group:"Operating" help:"Manage the read-only keys of one tenant."`
	Audit        auditCommand        `cmd:"" group:"Operating" help:"Read and export the audit log."`
	Dispatch     dispatchCommand     `cmd:"" group:"Operating" help:"Resume dispatch after a restore."`
	Email        emailCommand        `cmd:"" group:"Operating" help:"Test alert email."`

	InvalidMessages invalidMessagesCommand `cmd:"" group:"Operating" help:"Inspect and dismiss the messages that sources rejected."`

	Listen listenCommand `cmd:"" group:"Receiving" help:"Verify and print webhooks, or forward the feed to a local app."`
	Verify verifyCommand `cmd:"" group:"Receiving" help:"Verify a saved request, and diagnose a failure."`
	Sign   signCommand   `cmd:"" group:"Receiving" help:"Sign a body, and print the headers or a curl command."`
	Docs   docsCommand   `cmd:"" group:"Receiving" help:"Generate the webhook documentation for your customers."`
}

// standardStreams are a command's input and output. Kong injects them into Run methods, as it does a context that SIGINT and
// SIGTERM cancel.
type standardStreams struct {
	stdin          io.Reader
	stdout, stderr io.Writer
}

// RunCommandLine runs the command in os.Args, and returns its exit code.
func RunCommandLine() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // restores the default handler, so a second signal terminates the process

	unsetEmptyVariables()
	arguments := os.Args[1:]
	if len(arguments) == 0 {
		arguments = []string{"--help"}
	}
	file := &configFile{}
	parser := newParser(&rootCommand{}, file, kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(&standardStreams{os.Stdin, os.Stdout, os.Stderr}))
	command, err := parser.Parse(arguments)
	if err = errors.Join(validateVariables(parser.Model, file.listReferencedVariables()), err); err != nil {
		fmt.Fprintf(os.Stderr, "tidings: %v\nAdd --help for usage.\n", err)
		return exitUsage
	}
	if err := command.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "tidings:", formatError(file.addSettingLocations(err)))
		return getExitCode(err)
	}
	return 0
}

// newParser returns a parser that fills root, and loads the selected command's configuration file into file.
func newParser(root *rootCommand, file *configFile, options ...kong.Option) *kong.Kong {
	root.Destinations.Create.configOptions, root.Destinations.Update.configOptions = newConfigOptions(), newConfigOptions()
	return kong.Must(root, append(options, kong.Name("tidings"), kong.Description("A self-hosted webhook delivery server."),
		kong.Vars{"version": "tidings " + getVersion(), "destinationKinds": formatDestinationKinds()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}), kong.Bind(file))...)
}

func getVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
