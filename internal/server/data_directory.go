package server

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidings/tidings/internal/platform/atomicfile"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite"
)

// firstStartFile exists from before the first start generates keys until it has created the database.
// It distinguishes an interrupted first start from a lost database.
const firstStartFile = "first-start"

// prepareDataDirectory creates directory, and returns an error if its generated keys show that it has lost its database.
func (k Keys) prepareDataDirectory(directory string) error {
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return fmt.Errorf("create the data directory: %w", err)
	}
	databasePath, markerPath := filepath.Join(directory, sqlite.FileName), filepath.Join(directory, firstStartFile)
	if !isMissingOrEmpty(databasePath) {
		return nil
	}
	keyPaths := k.listGeneratedKeyFiles(directory)
	if len(keyPaths) > 0 && !fileExists(markerPath) {
		return fmt.Errorf("%s is missing or empty, but an earlier start generated keys for it: restore it from a backup, or check --data; "+
			"to start with no data, delete %s", databasePath, strings.Join(keyPaths, " and "))
	}
	for _, keyPath := range keyPaths {
		if isMissingOrEmpty(keyPath) { // the first start was interrupted while writing it
			if err := os.Remove(keyPath); err != nil {
				return err
			}
		}
	}
	if err := os.WriteFile(markerPath, nil, 0o600); err != nil {
		return fmt.Errorf("write to the data directory: %w", err)
	}
	atomicfile.SyncDirectory(directory)
	return nil
}

// listGeneratedKeyFiles returns the existing files in directory of the keys that k lacks.
func (k Keys) listGeneratedKeyFiles(directory string) (paths []string) {
	for _, key := range []struct{ value, fileName string }{{k.Master, MasterKeyFile}, {k.Admin, AdminKeyFile}} {
		if path := filepath.Join(directory, key.fileName); key.value == "" && fileExists(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// finishFirstStart records that the database in directory exists.
func finishFirstStart(directory string) error {
	markerPath := filepath.Join(directory, firstStartFile)
	if !fileExists(markerPath) {
		return nil
	}
	defer atomicfile.SyncDirectory(directory)
	return os.Remove(markerPath)
}

func isMissingOrEmpty(path string) bool {
	info, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist) || (err == nil && info.Size() == 0)
}
