package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/store"
)

type rotateMasterKeyCommand struct {
	dataDirectoryFlag `embed:""`
	Config            string `env:"TIDINGS_CONFIG" secrets:"master-key,previous-master-key" placeholder:"FILE" help:"The server's configuration file."`
	Database          string `env:"TIDINGS_DATABASE" placeholder:"URL" help:"PostgreSQL URL. Default: the SQLite database in --data."`
}

func (*rotateMasterKeyCommand) Help() string {
	return "Servers can keep running. A key that was generated into --data is replaced there. " +
		"Otherwise set TIDINGS_MASTER_KEY to the new key and TIDINGS_PREVIOUS_MASTER_KEY to the current key, or set their _FILE variants."
}

func (c *rotateMasterKeyCommand) Run(ctx context.Context, stdio *standardStreams) error {
	keys, err := server.ReadKeysFromEnvironment()
	if err = errors.Join(err, server.CheckDatabaseURL(c.Database)); err != nil {
		return err
	}
	if c.Database == "" && keys.Master == "" && keys.PreviousMaster == "" {
		return c.rotateKeyFile(ctx, stdio)
	}
	if keys.Master == "" || keys.PreviousMaster == "" || keys.Master == keys.PreviousMaster {
		return errors.New("set TIDINGS_PREVIOUS_MASTER_KEY to the current key, and TIDINGS_MASTER_KEY to a new key, for example from: openssl rand -hex 32")
	}
	isChanged, err := store.RewrapKeyring(ctx, store.Config{Directory: c.Data, URL: c.Database, MasterKey: keys.Master, PreviousMasterKey: keys.PreviousMaster})
	switch {
	case errors.Is(err, store.ErrWrongMasterKey):
		return errors.New("TIDINGS_PREVIOUS_MASTER_KEY is not the current master key, so nothing was changed")
	case err != nil:
		return err
	case isChanged:
		fmt.Fprintln(stdio.stdout, "Changed the master key.")
	default:
		fmt.Fprintln(stdio.stdout, "The database already has the new master key.")
	}
	fmt.Fprintln(stdio.stdout, "Every server needs the new key at its next start. Keep the previous key for existing backups.")
	return nil
}

func (c *rotateMasterKeyCommand) rotateKeyFile(ctx context.Context, stdio *standardStreams) error {
	if err := server.RotateKeyFile(ctx, c.Data); err != nil {
		return err
	}
	fmt.Fprintf(stdio.stdout, "Changed the master key. Keep a copy of %s.\nExisting backups require %s: move it to your secret store.\n",
		filepath.Join(c.Data, server.MasterKeyFile), filepath.Join(c.Data, server.PreviousKeyFile))
	return nil
}
