package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/store"
)

const copyProgressInterval = 2 * time.Second

type copyCommand struct {
	dataDirectoryFlag `embed:""`
	Config            string `env:"TIDINGS_CONFIG" placeholder:"FILE" help:"The server's configuration file."`
	Database          string `env:"TIDINGS_DATABASE" required:"" placeholder:"URL" help:"The URL of an empty PostgreSQL database."`
}

func (*copyCommand) Help() string {
	return "Stop the server first. The copy is atomic, and the SQLite database is kept."
}

func (c *copyCommand) Run(ctx context.Context, stdio *standardStreams) error {
	if c.Database == "" { // pgx would connect to its default database
		return errors.New("--database is empty: expected a URL such as postgres://user:password@host:5432/name")
	}
	if err := server.CheckDatabaseURL(c.Database); err != nil {
		return err
	}
	startedAt, lastReportedAt, rowCount := time.Now(), time.Now(), int64(0)
	err := store.CopyToPostgres(ctx, c.Data, c.Database, func(progress store.CopyProgress) {
		rowCount++
		if progress.Copied == progress.Rows || time.Since(lastReportedAt) >= copyProgressInterval {
			lastReportedAt = time.Now()
			fmt.Fprintf(stdio.stderr, "%-14s %s of %s rows\n", progress.Table, humanize.Comma(progress.Copied), humanize.Comma(progress.Rows))
		}
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(stdio.stdout, "Copied %s rows in %s.\n"+
		"Start the servers with --database, and with TIDINGS_MASTER_KEY and TIDINGS_ADMIN_KEY unchanged; generated keys are in %s and %s.\n"+
		"Use pg_dump for future backups: the SQLite database in %s is now outdated, and is marked so that no command uses it.\n",
		humanize.Comma(rowCount), time.Since(startedAt).Round(time.Millisecond),
		filepath.Join(c.Data, server.MasterKeyFile), filepath.Join(c.Data, server.AdminKeyFile), c.Data)
	return nil
}
