package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/store"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite"
)

// dataDirectoryFlag is embedded by the commands that open the server's files directly.
type dataDirectoryFlag struct {
	Data string `env:"TIDINGS_DATA" default:"./tidings-data" help:"The server's data directory."`
}

type backupCommand struct {
	File              string `arg:"" help:"Path of the backup file, which must not exist."`
	dataDirectoryFlag `embed:""`
	Config            string `env:"TIDINGS_CONFIG" placeholder:"FILE" help:"The server's configuration file."`
	// Database is declared only so that Run can reject it: the data directory may still contain an outdated SQLite database.
	Database string `env:"TIDINGS_DATABASE" hidden:""`
}

func (*backupCommand) Help() string {
	return "The server can keep running. To restore, copy the file into a new data directory as " + sqlite.FileName + ", and provide the master key. " +
		"The server then sends nothing until tidings dispatch resume."
}

func (c *backupCommand) Run(ctx context.Context, stdio *standardStreams) error {
	if c.Database != "" {
		return errors.New("--database or TIDINGS_DATABASE is set, but this command backs up only SQLite: for PostgreSQL use pg_dump, and also save the master key")
	}
	if err := sqlite.BackUpDatabase(ctx, c.Data, c.File); err != nil {
		return err
	}
	if err := store.AuditBackup(ctx, c.Data); err != nil { // a backup must succeed while the database's disk is full
		fmt.Fprintln(stdio.stderr, "tidings: the backup is complete, but could not be recorded in the audit log:", err)
	}
	info, err := os.Stat(c.File)
	if err != nil {
		return err
	}
	fmt.Fprintf(stdio.stdout, "Wrote %s (%s).\nKeep the master key too, in a separate location: the backup cannot be opened without it.\n"+
		"It is TIDINGS_MASTER_KEY if the server has that variable set, and otherwise it is in %s.\n",
		c.File, humanize.IBytes(uint64(info.Size())), filepath.Join(c.Data, server.MasterKeyFile))
	return nil
}
