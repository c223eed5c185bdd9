package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/platform/atomicfile"
	"github.com/tidings/tidings/internal/store"
)

// RotateKeyFile replaces the master key in a data directory, whether or not a server is using it.
// At every step one of the two key files opens the database, and a starting server tries both.
func RotateKeyFile(ctx context.Context, directory string) error {
	masterFile, previousFile := filepath.Join(directory, MasterKeyFile), filepath.Join(directory, PreviousKeyFile)
	if !fileExists(masterFile) {
		return fmt.Errorf("there is no %s: name the server's data directory with --data, or if it reads its key from environment variables, "+
			"set TIDINGS_MASTER_KEY to a new one and TIDINGS_PREVIOUS_MASTER_KEY to the one in use", masterFile)
	}
	lock := flock.New(masterFile+".lock", flock.SetPermissions(0o644)) // the server's user must be able to open a lock file that root created
	isLocked, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("%w: run this as the server's user", err)
	}
	if !isLocked {
		return errors.New("another rotation is in progress")
	}
	defer lock.Close()

	previous, previousErr := readPreviousKey(directory)
	current, err := ReadKeyFile(masterFile)
	if err = errors.Join(previousErr, err); err != nil {
		return err
	}
	// This verifies the key before any file is changed, and completes an interrupted rotation.
	wasInterrupted, err := store.RewrapKeyring(ctx, store.Config{Directory: directory, MasterKey: current, PreviousMasterKey: previous})
	if err != nil || wasInterrupted {
		return err
	}
	if previous != "" && previous != current {
		return fmt.Errorf("%s is left from the last rotation, and older backups need it: move it to where you keep keys, then try again", previousFile)
	}
	next := auth.NewSecret()
	if err := replaceKeyFile(previousFile, current, masterFile); err != nil {
		return err
	}
	if err := replaceKeyFile(masterFile, next, masterFile); err != nil {
		return err
	}
	if _, err := store.RewrapKeyring(ctx, store.Config{Directory: directory, MasterKey: next, PreviousMasterKey: current}); err != nil {
		return fmt.Errorf("%w; keep both key files, and run this again to finish", err)
	}
	return nil
}

// readPreviousKey returns "" if directory has no previous key.
func readPreviousKey(directory string) (string, error) {
	if file := filepath.Join(directory, PreviousKeyFile); fileExists(file) {
		return ReadKeyFile(file)
	}
	return "", nil
}

// replaceKeyFile gives the new file the owner of ownerSource, so that the server can read what root wrote.
func replaceKeyFile(file, key, ownerSource string) error {
	return atomicfile.ReplaceFile(file, func(temporaryPath string) error {
		return errors.Join(os.WriteFile(temporaryPath, []byte(key+"\n"), 0o600), copyOwner(ownerSource, temporaryPath))
	})
}
