package sqlite

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// preallocateFile creates a file that occupies size bytes. Its length is 0, so a copy of the directory does not grow.
func preallocateFile(path string, size int64) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, size); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
