package cli

import (
	"context"
	"encoding/json"
	"errors"
	"runtime/debug"

	"github.com/tidings/tidings/internal/cli/bench"
	"github.com/tidings/tidings/internal/contract/catalog"
)

type benchCommand struct {
	serverFlags
	bench.Options
	Catalog string `env:"TIDINGS_CATALOG" placeholder:"FILE" group:"Destinations" help:"The server's catalog file, required if the profile is not built in."`
	JSON    bool   `help:"Print the result as JSON."`
}

func (*benchCommand) Help() string {
	return "Creates temporary tenants, publishes events to them, receives their webhooks, and deletes the tenants. " +
		"It requires an admin key, and the server must be allowed to connect to the receiver: on the same machine, use --allow-network 127.0.0.1/32. " +
		"The exit code is 1 if a delivery is lost or fails signature verification."
}

func (c *benchCommand) Run(ctx context.Context, stdio *standardStreams) error {
	target, err := c.resolveTarget()
	if err != nil {
		return err
	}
	// With the default GOGC, the small heap would be collected continuously, using CPU time that the server may need.
	debug.SetGCPercent(800)
	result, err := bench.RunBenchmark(ctx, target, c.Options, stdio.stderr)
	if result == nil {
		return err
	}
	if c.JSON {
		err = errors.Join(err, json.NewEncoder(stdio.stdout).Encode(result))
	} else {
		result.PrintSummary(stdio.stdout)
	}
	if violationErr := result.CheckGuarantees(); violationErr != nil {
		return exitError{errors.Join(violationErr, err), exitFailed}
	}
	return err
}

func (c *benchCommand) resolveTarget() (target bench.Target, err error) {
	if target.Catalog, err = catalog.LoadCatalog(c.Catalog); err != nil {
		return target, exitError{err, exitInvalid}
	}
	endpoint, err := c.resolveEndpoint()
	if err != nil {
		return target, err
	}
	target.URL, target.AdminKey, target.Client = endpoint.url, endpoint.key, c.newClientForEndpoint(endpoint)
	return target, nil
}
