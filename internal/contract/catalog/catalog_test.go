package catalog_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/platform/yamltree"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/fuzztest"
)

const examplePath = "../../../examples/catalog/catalog.yaml"

func parseCatalog(t *testing.T, source string) *catalog.Catalog {
	t.Helper()
	return testutil.RequireValue(catalog.ParseCatalog("catalog.yaml", []byte(source)))(t)
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	return string(testutil.RequireValue(os.ReadFile(path))(t))
}

func describeCatalog(c *catalog.Catalog) string {
	var text bytes.Buffer
	c.WriteDescription(&text)
	return text.String()
}

func TestLoadCatalog_EmptyPath_ReturnsBuiltins(t *testing.T) {
	c, err := catalog.LoadCatalog("")
	testutil.RequireNoError(t, err)
	var names []string
	for _, p := range c.ListProfiles() {
		names = append(names, p.Name)
	}
	for _, k := range c.ListConditionKinds() {
		names = append(names, k.Name)
	}
	expected := "cloudevents foreshock github mosaic mosaicdeck shopify standard standard-ed25519 stripe svix alert coverage exposure"
	testutil.AssertEqual(t, "names", strings.Join(names, " "), expected)
	testutil.AssertEqual(t, "event type count", len(c.ListEventTypes()), 0)
}

func TestParseCatalog_ExtendsBuiltin_DoesNotModifyIt(t *testing.T) {
	before := describeCatalog(parseCatalog(t, ""))
	c := parseCatalog(t, `
profiles:
  quick:
    extends: mosaic
    timeout: 2s
    headers: {mosaic-timestamp: null, x-time: $timestamp}
    retry: {delays: [1s, 1s]}   # replaces the parent's retry policy
conditions:
  pager:
    extends: alert
    remind: 2s
`)
	quick, _ := c.GetProfile("quick")
	if quick.Timeout != 2*time.Second || !slices.Equal(quick.Retry.Delays, []time.Duration{time.Second, time.Second}) || !quick.Responses.FailsOnRedirect {
		t.Errorf("profile=%+v, expected timeout=2s, delays=[1s 1s] and the inherited redirect rule", quick)
	}
	if pager, _ := c.GetConditionKind("pager"); pager.Name != "pager" || pager.ReminderInterval != 2*time.Second || pager.Close.Type != "alert.resolved" {
		t.Errorf("kind=%+v, expected name=pager, remind=2s and the inherited close type", pager)
	}
	if describeCatalog(parseCatalog(t, "")) != before {
		t.Error("extending a built-in modified it")
	}
}

func TestWriteDescription_CustomProfile_IsListedFirst(t *testing.T) {
	c, err := catalog.LoadCatalog(examplePath)
	testutil.RequireNoError(t, err)
	text := describeCatalog(c)
	if !strings.HasPrefix(text, "Profile parcelwren\n") {
		t.Errorf("description starts with %.40q, expected profile parcelwren", text)
	}
	for _, expected := range []string{
		"X-Parcelwren-Signature: ts=1767268801;sig=",
		`"kind":"parcel.delivered","happened":1767268800,"parcel":{"trackingNumber":"PW204817","weightKg":1.20,`,
		"Profile mosaic (built in)", "Retries  after 1m, 5m, 30m\n", "whpk_",
		"parcel.delivered  example, schema", "closes with parcel.released; watches reason; reminds every 24h",
	} {
		if !strings.Contains(text, expected) {
			t.Errorf("description does not contain %q", expected)
		}
	}
}

func TestParseCatalog_EncodingAndWhitespaceVariants_AreEquivalent(t *testing.T) {
	originalSource := readFile(t, examplePath) + "  other:\n    extends: hold\n    open:\n      type: >-\n        parcel.lost\n"
	crlfSource := strings.ReplaceAll(originalSource, "\n", "\r\n")
	var utf16Source []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + crlfSource)) {
		utf16Source = append(utf16Source, byte(unit), byte(unit>>8))
	}
	expected := describeCatalog(parseCatalog(t, originalSource))
	for name, source := range map[string]string{
		"BOM and CRLF":     "\ufeff" + crlfSource,
		"UTF-16":           string(utf16Source),
		"blank lines":      "\n\n" + strings.ReplaceAll(originalSource, ":\n", ": \n\n"),
		"no final newline": strings.TrimSpace(originalSource),
		"document markers": "---\n" + originalSource + "...\n",
	} {
		if describeCatalog(parseCatalog(t, source)) != expected {
			t.Errorf("%s: description differs from that of the original source", name)
		}
	}
}

func TestParseCatalog_MultipleErrors_ReportsEachWithLine(t *testing.T) {
	_, err := catalog.ParseCatalog("c.yaml", []byte(strings.ReplaceAll(`profiles:
  a:
    extends: mosaic
    timeout: 10
    retries: 3
eventTypes:
  tidings.down: {}
  order.paid:
    schema: {properties: {total: {type: number}}}
    example:
      note: fine
      total: lots
conditions:
  pager: {extends: alarm}
extra: 1
`, "\n", "\r\n")))
	validationErrors, _ := errors.AsType[yamltree.ValidationErrors](err)
	var lines []int
	for _, validationError := range validationErrors {
		lines = append(lines, validationError.Line)
	}
	if !slices.Equal(lines, []int{4, 5, 7, 12, 14, 15}) || !strings.HasPrefix(err.Error(), `c.yaml:4: "10" is not a duration`) {
		t.Errorf("error lines=%v, expected [4 5 7 12 14 15], starting with the invalid duration:\n%v", lines, err)
	}
}

func TestParseCatalog_InvalidSource_ReportsExpectedError(t *testing.T) {
	exponentialAliases := "a0: &a0 [x, x]\n"
	nestedAliases := "a0: &a0 []\n"
	for i := 1; i < 70; i++ {
		exponentialAliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i, i-1)
		nestedAliases += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", i, i-1)
	}
	for _, c := range []struct{ source, expected string }{
		{exponentialAliases, "aliases expand to more than 16 MiB"},
		{nestedAliases, "nesting depth exceeds 64"},
		{"a: &a [*a]", "no anchor &a"},
		{strings.Repeat("#", yamltree.MaxBytes+1), "larger than 1 MiB"},
		{"a: " + strings.Repeat("[", 1000), "nesting depth exceeds 64"},
		{strings.Repeat("- ", 1000), "nesting depth exceeds 64"},
		{strings.Repeat("a: 1\n", 5001), ":5001: more than 5,000 entries"},
		{strings.Repeat("- a:\n  b:\n", 2600), "more than 5,000 values are empty"},
		{strings.Repeat("- {a, b: }\n", 2600), "more than 5,000 values are empty"},
		{strings.Repeat("k", 257) + ": 1", "longer than 256 bytes"},
		{"# fine\n# caf\xe9\n", ":2: invalid UTF-8"},
		{"profiles:\n\ta: 1", "indent with spaces"},
		{"profiles:\n  a:\n    description:\u00a0x\n    timeout: 1s", "no-break space"},
		{"profiles: {}\nprofiles: {}", `:2: "profiles" is already set on line 1`},
		{"profiles: {}\n---\nconditions: {}", ":3: a second YAML document"},
		{"---\n---\nconditions: {}", ":3: a second YAML document"},
		{"profiles: !!map {}", "not supported"},
		{"a: &a {}\nprofiles:\n  <<: *a", ":3: the merge key"},
		{"[profiles]", "expected a mapping, found a list"},

		{"eventTypes: {'order paid': {}}", "invalid event type name"},
		{"eventTypes: {a: {example: [1]}}", "expected a mapping, found a list"},
		{"eventTypes: {a: {example: {zip: 01234}}}", "01234 is not a JSON number: put it in quotes"},
		{"eventTypes: {a: {chat: 'Order {id'}}", "chat: "},
		{"eventTypes:\n  a:\n    schema:\n      title: x\n      type: Object", ":5: the schema of a is not valid JSON Schema: type: matches none of the anyOf schemas; for the first, type: value must be one of"},
		{"eventTypes: {a: {schema: {pattern: '('}}}", "pattern: "},
		{"eventTypes: {a: {schema: {$ref: '#/$defs/none'}}}", "#/$defs/none"},
		{"eventTypes: {a: {schema: {$ref: other.json}}}", `refers to "other.json", but no file or URL is read`},
		{"eventTypes: {a: {schema: {maximum: 1e99999999}}}", "maximum: is a number of more than 400 digits"},

		{"conditions: {alert: {remind: 1h}}", "alert is a built-in condition kind"},
		{"conditions: {tidings.mine: {extends: alert}}", "reserved for account alerts"},
		{"conditions: {a: {extends: alert, open: {type: tidings.x}}}", "reserved for account alerts"},
		{"conditions: {a: {open: {type: x}}}", "requires open.type and close.type"},
		{"conditions: {a: {open: {type: x}, close: {type: x}}}", "has identical open and close events"},
		{"conditions: {a: {extends: alert, remind: 1ms}}", "at least 100ms"},
		{"conditions: {a: {extends: alert, ordered: yes}}", "expected a boolean"},
		{"conditions: {a: {extends: alert, id: {prefix: a/b}}}", "invalid id.prefix"},
		{"conditions: {a: {extends: alert, open: {values: {x: []}}}}", "at least one value"},
		{"conditions: {a: {extends: exposure, expire: {fields: {stage: GONE}}}}", "stage must be one of"},
		{"conditions: {a: {extends: alert, expire: {suffixes: {summary: 1}}}}", "expire.suffixes.summary must be a string"},
		{"conditions: {a: {extends: b}, b: {extends: a}}", "extends itself"},
	} {
		if _, err := catalog.ParseCatalog("c.yaml", []byte(c.source)); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("source=%.60q: err=%.300v, expected %q", c.source, err, c.expected)
		}
	}
}

func TestParseCatalog_SchemaFileReference_IsRejected(t *testing.T) {
	path := filepath.Join(t.TempDir(), "schema.json")
	testutil.RequireNoError(t, os.WriteFile(path, []byte(`{"type":"object"}`), 0o600))
	_, err := catalog.ParseCatalog("c.yaml", fmt.Appendf(nil, "eventTypes: {a: {schema: {$ref: %q}}}", "file://"+filepath.ToSlash(path)))
	if err == nil || !strings.Contains(err.Error(), "no file or URL is read") {
		t.Errorf("err=%v, expected the file reference to be rejected", err)
	}
}

func TestLoadCatalog_MissingFile_ErrorContainsPath(t *testing.T) {
	_, err := catalog.LoadCatalog(filepath.Join(t.TempDir(), "none.yaml"))
	if !errors.Is(err, os.ErrNotExist) || !strings.Contains(err.Error(), "none.yaml") {
		t.Errorf("err=%v, expected os.ErrNotExist naming none.yaml", err)
	}
}

// Every YAML block in these two pages must be a complete catalog.
func TestParseCatalog_DocumentationExamples_AreValid(t *testing.T) {
	for _, page := range []string{"catalog.md", "profiles.md"} {
		blocks := strings.Split(readFile(t, "../../../docs/"+page), "```yaml\n")[1:]
		if len(blocks) == 0 {
			t.Errorf("docs/%s has no YAML blocks", page)
		}
		for _, block := range blocks {
			source, _, _ := strings.Cut(block, "```")
			parseCatalog(t, source)
		}
	}
}

func FuzzParseCatalog(f *testing.F) {
	seeds := []string{readFile(f, examplePath),
		"conditions:\n  a: &a {extends: alert, remind: 2s}\n  b: *a\n",
		"eventTypes:\n  a:\n    chat: |\n      Hi {name}\n    example: {n: [1, 2.0]}\n    schema: {anyOf: [{$ref: '#'}, {required: [m]}]}\n"}
	fuzztest.RunWithMutations(f, 3000, seeds, func(t *testing.T, source string) {
		c, err := catalog.ParseCatalog("c.yaml", []byte(source))
		if err == nil {
			describeCatalog(c)
		} else if _, ok := errors.AsType[yamltree.ValidationErrors](err); !ok {
			t.Errorf("err=%v, expected yamltree.ValidationErrors", err)
		}
	})
}
