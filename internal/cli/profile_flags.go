package cli

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/tidings/tidings/internal/cli/signaturecheck"
	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/contract/profile"
)

const defaultProfile = "standard"

// profileFlags select a profile.
type profileFlags struct {
	Profile string `placeholder:"NAME" help:"The profile (wire format). Default: standard."`
	Catalog string `env:"TIDINGS_CATALOG" placeholder:"FILE" help:"The catalog file, required for profiles that are not built in."`
}

func (c profileFlags) loadProfile() (*catalog.Catalog, *profile.Profile, error) {
	eventCatalog, err := catalog.LoadCatalog(c.Catalog)
	if err != nil {
		return nil, nil, exitError{err, exitInvalid}
	}
	if wireProfile, ok := eventCatalog.GetProfile(cmp.Or(c.Profile, defaultProfile)); ok {
		return eventCatalog, wireProfile, nil
	}
	var names []string
	for _, wireProfile := range eventCatalog.ListProfiles() {
		names = append(names, wireProfile.Name)
	}
	return nil, nil, newExitError(exitUsage, "unknown profile %q: set --catalog to the file that defines it, or use one of %s", c.Profile, strings.Join(names, ", "))
}

// signingFlags select a profile and its signing secrets.
type signingFlags struct {
	profileFlags
	SecretFile string `env:"TIDINGS_SECRET_FILE" placeholder:"FILE" help:"File with one secret per line, used instead of TIDINGS_SECRET."`
}

func (s signingFlags) hasSecrets() bool {
	return s.SecretFile != "" || os.Getenv("TIDINGS_SECRET") != ""
}

func (s signingFlags) readSecrets(ctx context.Context, stdio *standardStreams) (secrets []string, err error) {
	if !s.hasSecrets() {
		return nil, newExitError(exitUsage, "set TIDINGS_SECRET or --secret-file")
	}
	source, content := "TIDINGS_SECRET", []byte(os.Getenv("TIDINGS_SECRET"))
	if s.SecretFile != "" {
		source = getInputName(s.SecretFile)
		if content, err = stdio.readInput(ctx, s.SecretFile); err != nil {
			return nil, err
		}
	}
	if secrets, err = signaturecheck.ParseSecrets(content); err != nil {
		return nil, newExitError(exitInvalid, "%s: %w", source, err)
	}
	return secrets, nil
}

func parseKeys(secrets []string, parse func(string) (profile.Key, error)) ([]profile.Key, error) {
	keys, err := signaturecheck.ParseKeys(secrets, parse)
	if err != nil {
		return nil, exitError{err, exitInvalid}
	}
	return keys, nil
}
