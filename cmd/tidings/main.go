// Tidings is a self-hosted webhook delivery server.
package main

import (
	"os"

	"github.com/tidings/tidings/internal/cli"
)

func main() { os.Exit(cli.RunCommandLine()) }
