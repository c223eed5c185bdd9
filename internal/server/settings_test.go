package server

import (
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
)

func TestSettings_EachFlag_HasMatchingVariable(t *testing.T) {
	flags := kong.Must(&Settings{}, kong.NoDefaultHelp()).Model.Flags
	for _, flag := range flags {
		if expected := "TIDINGS_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")); len(flag.Envs) != 1 || flag.Envs[0] != expected {
			t.Errorf("--%s has the variables %v, expected %s", flag.Name, flag.Envs, expected)
		}
	}
	if len(flags) == 0 {
		t.Error("there are no flags")
	}
}

func TestDefaults_VariablesSet_ReturnsDocumentedValues(t *testing.T) {
	t.Setenv("TIDINGS_DATABASE", "postgres://127.0.0.1/production")
	t.Setenv("TIDINGS_MAX_EVENT", "nonsense")
	actual, limits := GetDefaultSettings(), Limits{MaxEvent: 1 << 20, MaxBatch: 16 << 20, MaxDepth: 128, MaxURL: 2048, MaxDestinations: 100,
		ResponseRead: 64 << 10, ResponseKept: 4 << 10}
	if actual.Listen != "127.0.0.1:8080" || actual.Data != "./tidings-data" || actual.Database != "" || actual.Profile != "standard" ||
		actual.AllowNetwork != nil || actual.Limits != limits {
		t.Errorf("unexpected settings: %+v", actual)
	}
}

func TestSettings_ValuesWithUnits_AreParsed(t *testing.T) {
	var actual Settings
	t.Setenv("TIDINGS_ALLOW_NETWORK", "10.20.3.4/16, 127.0.0.1")
	if _, err := kong.Must(&actual).Parse([]string{"--retention=7d", "--drain=1m30s", "--max-event=2 MiB"}); err != nil {
		t.Fatal(err)
	}
	if netip.Prefix(actual.AllowNetwork[0]).String() != "10.20.0.0/16" || netip.Prefix(actual.AllowNetwork[1]).String() != "127.0.0.1/32" ||
		actual.Retention != Duration(7*24*time.Hour) || actual.Drain != Duration(90*time.Second) || actual.Limits.MaxEvent != 2<<20 {
		t.Errorf("unexpected settings: %+v", actual)
	}
}

func TestOpenServer_InvalidSetting_NamesFlagAndCreatesNoDirectory(t *testing.T) {
	for _, argument := range []string{"--listen=", "--public-url=example.com", "--public-url=https://u:CANARY@example.com",
		"--database=mysql://u:CANARY@127.0.0.1/x", "--profile=none", "--allow-network=10.0.0.0/33", "--proxy=ftp://u:CANARY@127.0.0.1",
		"--tls-cert=cert.pem", "--retention=0s", "--retention=30", "--drain=-1s", "--max-event=0", "--max-batch=1TB", "--max-depth=0",
		"--allowed-kinds=fax", "--allowed-kinds=none,slack", "--max-destinations=-1", "--publish-rate=NaN", "--log-level=loud"} {
		config, directory := Config{Log: slog.New(slog.DiscardHandler)}, filepath.Join(t.TempDir(), "data")
		_, err := kong.Must(&config.Settings).Parse([]string{"--listen=127.0.0.1:0", "--data=" + directory, argument})
		if err == nil {
			_, err = OpenServer(t.Context(), config)
		}
		if flag, _, _ := strings.Cut(argument, "="); err == nil || !strings.Contains(err.Error(), flag) || strings.Contains(err.Error(), "CANARY") || fileExists(directory) {
			t.Errorf("%s: %v", argument, err)
		}
	}
}

func TestKeyFile_WithBOMOrWhitespace_IsTrimmed(t *testing.T) {
	key, file := strings.Repeat("k", minKeyLength), filepath.Join(t.TempDir(), "key")
	t.Setenv("TIDINGS_ADMIN_KEY", "")
	t.Setenv("TIDINGS_ADMIN_KEY_FILE", file)
	for content, expected := range map[string]string{key: key, "\uFEFF" + key + "\r\n": key, "\n " + key + "\n\n": key,
		"": "", key[1:]: "", key + "\n" + key: ""} {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		actual, err := ReadKeyFromEnvironment("TIDINGS_ADMIN_KEY")
		if actual != expected || (err == nil) != (expected != "") || (err != nil && (!strings.Contains(err.Error(), file) || strings.Contains(err.Error(), key[1:]))) {
			t.Errorf("content=%q: key=%q err=%v, expected %q", content, actual, err, expected)
		}
	}
}
