package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tidings/tidings/internal/platform/atomicfile"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// BackUpDatabase writes a consistent snapshot of the database in directory to a new file. A server may be using the database.
func BackUpDatabase(ctx context.Context, directory, outputPath string) error {
	if _, name := filepath.Split(outputPath); name == "" {
		return fmt.Errorf("%q names no file: give one, such as %s", outputPath, filepath.Join(outputPath, "backup.db"))
	}
	if _, err := os.Lstat(outputPath); err == nil {
		return fmt.Errorf("%s exists: name a new file", outputPath)
	}
	source, err := OpenWithoutFileLock(directory)
	if err != nil {
		return err
	}
	defer source.Close()
	err = atomicfile.ReplaceFile(outputPath, func(temporaryPath string) error {
		defer os.Remove(temporaryPath + "-journal") // SQLite leaves it if the disk fills up
		if _, err := source.ExecContext(ctx, `VACUUM INTO $1`, temporaryPath); err != nil {
			return err
		}
		return markAsBackup(ctx, temporaryPath)
	})
	if errors.Is(classifyError(err), sqldb.ErrUnavailable) {
		err = fmt.Errorf("%w; check that its disk has space for the whole database", err)
	}
	if err != nil {
		return fmt.Errorf("back up to %s: %w", outputPath, err)
	}
	return nil
}

// markAsBackup sets user_version, by which a server recognizes a restore. It is in the file's header, and so suits every schema version.
func markAsBackup(ctx context.Context, path string) error {
	absolutePath, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	backup, err := sql.Open("sqlite", buildURI(absolutePath))
	if err != nil {
		return err
	}
	_, err = backup.ExecContext(ctx, `PRAGMA user_version = 1`)
	return errors.Join(err, backup.Close())
}

// OpenWithoutFileLock opens the existing database in directory, whether or not a server holds its lock.
func OpenWithoutFileLock(directory string) (*sql.DB, error) {
	path, err := resolveDatabasePath(directory)
	if err != nil {
		return nil, err
	}
	// SQLite would create an empty database, which must never be mistaken for a backup.
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && info.Size() == 0) {
		return nil, fmt.Errorf("there is no database at %s: name the server's data directory with --data", path)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: run this as the server's user", err)
	}
	return sql.Open("sqlite", buildURI(path)+"&_pragma=synchronous(FULL)&_pragma=fullfsync(ON)&_pragma=secure_delete(ON)")
}
