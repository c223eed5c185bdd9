package server

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// urlLockFile is locked while URLFile is valid; a killed server leaves both files, unlocked.
// The database's lock cannot serve: it is held longer than the port, and probing it could make a server fail to start.
const urlLockFile = URLFile + ".lock"

// writeURLFile records the server's URL for commands that use the same data directory.
// Errors are ignored, because a full disk must not prevent the start; those commands then need TIDINGS_URL.
func writeURLFile(directory, url string) (removeFile func()) {
	file, lock := filepath.Join(directory, URLFile), flock.New(filepath.Join(directory, urlLockFile))
	if os.WriteFile(file, []byte(url+"\n"), 0o600) == nil {
		_ = lock.Lock()
	}
	return func() {
		_ = lock.Unlock()
		_ = os.Remove(file)
	}
}

// ReadServerURL returns the URL of the server that is running in directory, or fs.ErrNotExist.
// It never returns the URL of a stopped server, whose port another program may have taken.
func ReadServerURL(directory string) (string, error) {
	lock := flock.New(filepath.Join(directory, urlLockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	isStale, err := lock.TryRLock()
	if err != nil {
		return "", err
	}
	if isStale {
		return "", fs.ErrNotExist
	}
	url, err := os.ReadFile(filepath.Join(directory, URLFile))
	return strings.TrimSpace(string(url)), err
}
