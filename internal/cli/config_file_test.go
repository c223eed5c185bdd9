package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
)

// parseWithConfig writes text to etc/tidings.yaml in a new working directory, and parses arguments.
func parseWithConfig(t *testing.T, text string, arguments ...string) (*rootCommand, error) {
	t.Chdir(t.TempDir())
	testutil.RequireNoError(t, os.Mkdir("etc", 0o700))
	testutil.RequireNoError(t, os.WriteFile("etc/tidings.yaml", []byte(text), 0o600))
	testutil.RequireNoError(t, os.WriteFile("etc/password", []byte("\uFEFFp#ss: ${env:HOME}\r\n"), 0o600))
	for _, secret := range secretVariables {
		t.Setenv(secret.name, os.Getenv(secret.name)) // restores the variable after the test
	}
	root := &rootCommand{}
	_, err := newParser(root, &configFile{}).Parse(append(arguments, "--config", "etc/tidings.yaml"))
	return root, err
}

func TestConfigFile_Precedence_IsFlagThenVariableThenFile(t *testing.T) {
	t.Setenv("TIDINGS_RETENTION", "2d")
	t.Setenv("TIDINGS_DRAIN", "2s")
	root := testutil.RequireValue(parseWithConfig(t, `
retention: 1d
drain: 1s
max-depth: 10
profile: ""
restored: true
allowed-kinds: [webhook, slack]
listen: ${env:UNSET_BUT_OVERRIDDEN}`, "serve", "--drain=3s", "--restored=false", "--allowed-kinds=discord", "--listen=127.0.0.1:0"))(t)
	expected := server.GetDefaultSettings()
	expected.Retention, expected.Drain, expected.Limits.MaxDepth = server.Duration(48*time.Hour), server.Duration(3*time.Second), 10
	expected.AllowedKinds, expected.Listen = []string{"discord"}, "127.0.0.1:0"
	if !reflect.DeepEqual(root.Serve.Settings, expected) {
		t.Errorf("settings=%+v, expected %+v", root.Serve.Settings, expected)
	}
}

func TestConfigFile_EveryFlagOfServe_IsAKey(t *testing.T) {
	for _, flag := range findServeCommand(newParser(&rootCommand{}, &configFile{}).Model).Flags {
		_, err := parseWithConfig(t, flag.Name+": [[]]", "serve")
		if !isConfigFlag(flag) && !strings.HasPrefix(fmt.Sprint(err), "etc/tidings.yaml:1: expected a string, found a list") {
			t.Errorf("key=%s: err=%v, expected a type error", flag.Name, err)
		}
	}
}

func TestConfigFile_ListsPathsAndReferences_AreResolved(t *testing.T) {
	t.Setenv("DATABASE_HOST", "127.0.0.1")
	t.Setenv("TIDINGS_MASTER_KEY_FILE", "master.key")
	text := `data: state
catalog: catalog.yaml
allowed-kinds: ["a,b", c]
frame-ancestor: https://a.example,https://b.example
brand-name: $${shop}
database: postgres://user:${file:password}@${env:DATABASE_HOST}/db
admin-key: ${file:password}
master-key: ${file:password}
`
	for _, saved := range []string{text, "\uFEFF\r\n" + strings.ReplaceAll(text, "\n", " \r\n\r\n")} {
		s := testutil.RequireValue(parseWithConfig(t, saved, "serve"))(t).Serve
		testutil.AssertEqual(t, "paths", s.Data+" "+s.Catalog, filepath.FromSlash("etc/state etc/catalog.yaml"))
		testutil.AssertEqual(t, "lists", fmt.Sprint(s.AllowedKinds, s.Console.FrameAncestor), "[a,b c] [https://a.example https://b.example]")
		testutil.AssertEqual(t, "brand name", s.Console.BrandName, "${shop}")
		testutil.AssertEqual(t, "database", s.Database, "postgres://user:p#ss: ${env:HOME}@127.0.0.1/db")
		testutil.AssertEqual(t, "admin key", os.Getenv("TIDINGS_ADMIN_KEY"), "p#ss: ${env:HOME}")
		testutil.AssertEqual(t, "master key", os.Getenv("TIDINGS_MASTER_KEY"), "")
	}
}

func TestConfigFile_OtherCommand_ReadsOnlyItsKeys(t *testing.T) {
	root := testutil.RequireValue(parseWithConfig(t, `
database: postgres://127.0.0.1/db
proxy: ${env:UNSET_PROXY}
master-key: ${file:missing}
sources: [{url: "${env:UNSET_URL}"}]`, "copy"))(t)
	testutil.AssertEqual(t, "database", root.Copy.Database, "postgres://127.0.0.1/db")
}

func TestConfigFile_InvalidKeysAndValues_ReportsEachLine(t *testing.T) {
	t.Setenv("PASSWORD", "CANARY")
	_, err := parseWithConfig(t, `retension: 7d
TIDINGS_PUBLIC_URL: CANARY
drain: soon
log-format: xml
brand-color: #0b7285
allow-network:
  - 10.0.0.0/8
  - intranet
master-key: CANARY
max-depth: ${env:PASSWORD}
proxy: ${PASSWORD}
database: ${env:UNSET_DATABASE}
admin-key: ${file:missing}
sources: {}`, "serve")
	testutil.AssertEqual(t, "errors", strings.ReplaceAll(fmt.Sprint(err), "etc/tidings.yaml:", ""), `1: unknown key "retension": the nearest known key is retention
2: unknown key "TIDINGS_PUBLIC_URL": the nearest known key is public-url
3: --drain: "soon" is not a duration such as 30d, 12h or 20s
4: log-format must be text or json
5: brand-color has no value: set or remove it; a value that starts with # needs quotes
8: --allow-network: "intranet" is not a network such as 10.20.0.0/16
9: master-key is a secret, and must not be written in this file: use ${env:NAME} or ${file:PATH}
10: the referenced value is not valid for max-depth
11: malformed reference: use ${env:NAME} or ${file:PATH}, or $${ for a literal ${
12: environment variable UNSET_DATABASE is unset or empty
13: open etc/missing: no such file or directory
14: expected a list, found a mapping`)
}

func TestConfigFile_EmptyFile_IsRejected(t *testing.T) {
	_, err := parseWithConfig(t, "\n", "serve")
	testutil.AssertEqual(t, "error", fmt.Sprint(err), "etc/tidings.yaml:1: the file is empty: for no settings, write {}")
}
