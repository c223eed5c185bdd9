package server

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/platform/atomicfile"
	"github.com/tidings/tidings/internal/platform/textfile"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite"
)

// The files that a server on SQLite keeps in its data directory, besides the database.
const (
	AdminKeyFile  = "admin.key"
	MasterKeyFile = "master.key"
	// PreviousKeyFile holds the master key from before the latest rotation.
	PreviousKeyFile = "previous-master.key"
	// URLFile holds the URL of the running server, for commands that use the same directory.
	URLFile = "url"
)

const minKeyLength = 32

// Keys are the settings that are never flags, because other users of the host can read a command line.
type Keys struct {
	Admin, Master    string
	PreviousMaster   string
	SMTPURL          string
	OIDCClientSecret string
}

// ReadKeysFromEnvironment reads the keys from environment variables. Unset ones are empty.
func ReadKeysFromEnvironment() (Keys, error) {
	admin, adminErr := ReadKeyFromEnvironment("TIDINGS_ADMIN_KEY")
	master, masterErr := ReadKeyFromEnvironment("TIDINGS_MASTER_KEY")
	previous, previousErr := ReadKeyFromEnvironment("TIDINGS_PREVIOUS_MASTER_KEY")
	smtpURL, _, smtpErr := readSecretVariable("TIDINGS_SMTP_URL")
	clientSecret, _, clientSecretErr := readSecretVariable("TIDINGS_OIDC_CLIENT_SECRET")
	return Keys{Admin: admin, Master: master, PreviousMaster: previous, SMTPURL: smtpURL, OIDCClientSecret: clientSecret},
		errors.Join(adminErr, masterErr, previousErr, smtpErr, clientSecretErr)
}

// ReadKeyFromEnvironment returns the key in a variable, or in the file that variable+"_FILE" names, or "".
func ReadKeyFromEnvironment(variable string) (string, error) {
	key, source, err := readSecretVariable(variable)
	if source == "" || err != nil {
		return "", err
	}
	return checkKey(source, key)
}

// readSecretVariable returns the text in a variable, or in the file that variable+"_FILE" names. Its source is "" if neither is set.
func readSecretVariable(variable string) (secret, source string, err error) {
	switch value, file := os.Getenv(variable), os.Getenv(variable+"_FILE"); {
	case value != "" && file != "":
		return "", "", fmt.Errorf("%s and %[1]s_FILE are both set: keep one", variable)
	case file != "":
		content, err := textfile.ReadFile(file)
		if err != nil {
			return "", "", fmt.Errorf("read a key or secret from %s_FILE: %w", variable, err)
		}
		return strings.TrimSpace(string(content)), file, nil
	case value != "":
		return strings.TrimSpace(value), variable, nil
	default:
		return "", "", nil
	}
}

// ReadKeyFile returns the key in a file.
func ReadKeyFile(file string) (string, error) {
	content, err := textfile.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("read a key: %w", err)
	}
	return checkKey(file, string(content))
}

func checkKey(source, key string) (string, error) {
	key = strings.TrimSpace(strings.TrimPrefix(key, "\uFEFF"))
	if len(key) < minKeyLength || strings.ContainsFunc(key, unicode.IsControl) {
		return "", fmt.Errorf("%s must hold a key of at least %d characters on one line, such as from: openssl rand -hex 32", source, minKeyLength)
	}
	return key, nil
}

// loadOrGenerateKeys reads the missing keys from the data directory, and generates them at the first start.
func (k Keys) loadOrGenerateKeys(settings *Settings, log *slog.Logger) (_ Keys, err error) {
	if settings.Database != "" {
		if k.Admin == "" || k.Master == "" {
			err = errors.New("with PostgreSQL, set TIDINGS_ADMIN_KEY and TIDINGS_MASTER_KEY, the same on every node; generate each with: openssl rand -hex 32")
		}
		return k, err
	}
	if err := k.prepareDataDirectory(settings.Data); err != nil {
		return k, err
	}
	if k.Master == "" {
		file := filepath.Join(settings.Data, MasterKeyFile)
		if !fileExists(file) && !isMissingOrEmpty(filepath.Join(settings.Data, sqlite.FileName)) && k.PreviousMaster == "" {
			return k, fmt.Errorf("the database needs the master key that it was set up with: set TIDINGS_MASTER_KEY, or restore %s", file)
		}
		// Read before the master key, so that it is never the newer of the two during a rotation.
		if k.PreviousMaster == "" {
			if k.PreviousMaster, err = readPreviousKey(settings.Data); err != nil {
				return k, err
			}
		}
		if k.Master, err = loadOrGenerateKey(file, "generated the master key; back it up, because the database cannot be opened without it", log); err != nil {
			return k, err
		}
	}
	if k.Admin == "" {
		k.Admin, err = loadOrGenerateKey(filepath.Join(settings.Data, AdminKeyFile), "generated the admin key", log)
	}
	return k, err
}

func fileExists(file string) bool {
	_, err := os.Stat(file)
	return !errors.Is(err, fs.ErrNotExist)
}

func loadOrGenerateKey(file, logMessage string, log *slog.Logger) (string, error) {
	if !fileExists(file) {
		if err := WriteKeyFile(file, auth.NewSecret()); err != nil {
			return "", fmt.Errorf("generate a key: %w", err)
		}
		log.Warn(logMessage, "file", file)
	}
	return ReadKeyFile(file)
}

// WriteKeyFile writes a new file that only its owner can read. It is synced before anything can be encrypted with the key.
func WriteKeyFile(file, key string) error {
	output, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = output.WriteString(key + "\n")
	if err = errors.Join(err, output.Sync(), output.Close()); err != nil {
		return errors.Join(err, os.Remove(file))
	}
	atomicfile.SyncDirectory(filepath.Dir(file))
	return nil
}
