package sqlite

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/tidings/tidings/internal/platform/atomicfile"
)

// MovedFileName marks a data directory whose database was copied to PostgreSQL. Without the marker, the stale database
// could still be backed up, have its master key rotated, or send its pending deliveries again.
const MovedFileName = "moved-to-postgresql"

// MarkAsMoved prevents the database in directory from being opened again.
func MarkAsMoved(directory string) error {
	return atomicfile.ReplaceFile(filepath.Join(directory, MovedFileName), func(temporaryPath string) error {
		return os.WriteFile(temporaryPath, []byte(FileName+" was copied to PostgreSQL. Delete this file to use it again.\n"), 0o600)
	})
}

func checkNotMoved(directory string) error {
	markerPath := filepath.Join(directory, MovedFileName)
	if _, err := os.Lstat(markerPath); err == nil {
		return fmt.Errorf("the database in %s was copied to PostgreSQL, and is out of date: set TIDINGS_DATABASE, and back that up with pg_dump; "+
			"to go back to SQLite, delete %s", directory, markerPath)
	}
	return nil
}
