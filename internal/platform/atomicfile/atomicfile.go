// Package atomicfile replaces files atomically: after a crash, a file has either its old or its new content.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
)

// ReplaceFile calls writeContent with the path of an empty temporary file with mode 0600, then fsyncs it and renames it to path.
func ReplaceFile(path string, writeContent func(tempPath string) error) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	tempFile, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".partial-*")
	if err != nil {
		return err
	}
	err = writeContent(tempFile.Name())
	if err == nil {
		err = tempFile.Sync()
	}
	err = errors.Join(err, tempFile.Close())
	if err == nil {
		err = os.Rename(tempFile.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(tempFile.Name()))
	}
	SyncDirectory(filepath.Dir(path))
	return nil
}

// SyncDirectory fsyncs the directory at path, so that its entries survive a crash.
// Errors are ignored, because some operating systems neither support nor need it.
func SyncDirectory(path string) {
	if directory, err := os.Open(path); err == nil {
		_ = directory.Sync()
		directory.Close()
	}
}
