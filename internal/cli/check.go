package cli

import (
	"errors"
	"fmt"

	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/server"
)

type checkCommand struct {
	Catalog string  `arg:"" optional:"" help:"The catalog file. If omitted, the built-in profiles are printed."`
	Config  *string `placeholder:"FILE" help:"Validate this configuration file and its catalog instead. Nothing is connected to."`
}

func (c *checkCommand) Run(stdio *standardStreams, file *configFile) error {
	if c.Config != nil {
		return c.checkConfigFile(stdio, file)
	}
	eventCatalog, err := catalog.LoadCatalog(c.Catalog)
	if err != nil {
		return err
	}
	eventCatalog.WriteDescription(stdio.stdout)
	return nil
}

func (c *checkCommand) checkConfigFile(stdio *standardStreams, file *configFile) error {
	if c.Catalog != "" {
		return newExitError(exitUsage, "specify a catalog or --config, not both")
	}
	var root rootCommand
	if _, err := newParser(&root, file).Parse([]string{"serve", "--config=" + *c.Config}); err != nil {
		return err
	}
	keys, keysErr := server.ReadKeysFromEnvironment()
	_, catalogErr := catalog.LoadCatalog(root.Serve.Catalog)
	config := server.Config{Settings: root.Serve.Settings, Keys: keys}
	if err := errors.Join(config.ValidateConfig(), keysErr, catalogErr); err != nil {
		return err
	}
	fmt.Fprintf(stdio.stdout, "Found no error in %s.\n", *c.Config)
	return nil
}
