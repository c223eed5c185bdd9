package docgen_test

import (
	"bufio"
	"bytes"
	"go/format"
	"html"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldhtml "github.com/yuin/goldmark/renderer/html"

	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/contract/docgen"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/docgentest"
)

const (
	escapingCatalogPath = "testdata/catalog.yaml"
	exampleCatalogPath  = "../../../examples/catalog/catalog.yaml"
)

func renderPage(t *testing.T, path, name string) (*profile.Profile, []byte) {
	t.Helper()
	c, err := catalog.LoadCatalog(path)
	testutil.RequireNoError(t, err)
	p, ok := c.GetProfile(name)
	if !ok {
		t.Fatalf("%s has no profile %s", path, name)
	}
	return p, docgen.RenderPage(p, c.ListEventTypes())
}

func runForEachPage(t *testing.T, test func(*testing.T, *profile.Profile, []byte)) {
	c, err := catalog.LoadCatalog(escapingCatalogPath)
	testutil.RequireNoError(t, err)
	for _, p := range c.ListProfiles() {
		t.Run(p.Name, func(t *testing.T) { test(t, p, docgen.RenderPage(p, c.ListEventTypes())) })
	}
}

// convertToHTML passes raw HTML through, so that tests can detect it.
func convertToHTML(t *testing.T, page []byte) string {
	var output strings.Builder
	markdown := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough),
		goldmark.WithRendererOptions(goldhtml.WithUnsafe()))
	testutil.RequireNoError(t, markdown.Convert(page, &output))
	return output.String()
}

func TestRenderPage_EachProfile_DescribesContract(t *testing.T) {
	for name, expected := range map[string]struct{ required, forbidden []string }{
		"standard": {
			required: []string{"within 15 seconds", "`{id}.{timestamp}.{body}`", "from base64, without the prefix `whsec_`", "| 410 |", "up to 1 hour",
				"up to 9 times, after delays of 5 seconds, 5 minutes", "20 hours and 24 hours", "up to 10%", "for 5 days, at least 20 in a row",
				"for 24 hours by default", "Order them by `timestamp`", "| `webhook-id` | the event's id, the same in every attempt | yes |"},
			forbidden: []string{"cryptography", "public key", "`Retry-After` is ignored"},
		},
		"standard-ed25519": {required: []string{"public key `whpk_", "the `cryptography` package"}, forbidden: []string{"whsk_", "HMAC"}},
		"github":           {required: []string{"does not cover a timestamp", "| `X-GitHub-Event` | the event's type | no |"}, forbidden: []string{"clock"}},
		"mosaic": {
			required: []string{"`whsec_` included", "`data.id` equals the `mosaic-event-id` header", "`version` is `\"2026-09-28\"`",
				"fails, with no retry", "up to 5 times, 1 minute apart", "takes effect immediately", "`Retry-After` is ignored", `"object": "webhook_test"`},
			forbidden: []string{"| 410 |"},
		},
		"foreshock":  {required: []string{"within 5 seconds", "new for every attempt | no |", "Retries end 24 hours after", "`t={timestamp},v1={signature}`"}},
		"mosaicdeck": {required: []string{"`{timestamp}.POST.{target}.{bodySha256}`", "by `id`, `state` and `at` together", "1 minute, 5 minutes and 30 minutes"}},
		"parcelwren": {required: []string{"HMAC-SHA512", "more than 10 minutes", "each is 3 times the previous one, up to 4 hours", "for 3 days by default",
			"### `parcel.released`", "A parcel reached its recipient.", `"weightKg": 1.20`, `"pattern": "^PW[0-9]{6}$"`}},
	} {
		_, page := renderPage(t, exampleCatalogPath, name)
		for _, text := range expected.required {
			if !bytes.Contains(page, []byte(text)) {
				t.Errorf("profile=%s: page does not contain %q", name, text)
			}
		}
		for _, text := range expected.forbidden {
			if bytes.Contains(page, []byte(text)) {
				t.Errorf("profile=%s: page unexpectedly contains %q", name, text)
			}
		}
	}
}

func TestRenderPage_NoEventTypes_OmitsSection(t *testing.T) {
	if _, page := renderPage(t, "", "standard"); bytes.Contains(page, []byte("## Event types")) {
		t.Error("page has an Event types section, expected none")
	}
}

func TestRenderPage_TestVector_VerifiesAsPrinted(t *testing.T) {
	keyAndTimePattern := regexp.MustCompile("verifies with the [a-z ]+ `+ ?(.+?) ?`+(?: when the clock reads ([0-9]+))?\\. ")
	runForEachPage(t, func(t *testing.T, p *profile.Profile, page []byte) {
		blocks := docgentest.ExtractCodeBlocks(page)["Test vector"]
		reader := bufio.NewReader(strings.NewReader(strings.TrimSuffix(blocks[0], "\n")))
		request, err := http.ReadRequest(reader)
		testutil.RequireNoError(t, err)
		body, _ := io.ReadAll(reader)
		match := keyAndTimePattern.FindStringSubmatch(string(page))
		key, err := p.ParseVerifyingKey(match[1])
		testutil.RequireNoError(t, err)
		unixTime, _ := strconv.ParseInt(match[2], 10, 64)
		testutil.RequireNoError(t, p.VerifyRequest(request.Header, request.RequestURI, body, []profile.Key{key}, time.Unix(unixTime, 0)))
	})
}

func TestRenderPage_MarkupInCatalog_IsEscaped(t *testing.T) {
	p, page := renderPage(t, escapingCatalogPath, "escaping")
	rendered := convertToHTML(t, page)
	for _, markup := range []string{"<script", "<img", "<a ", "<b>", "<em>", "<del>", "Heading</h"} {
		if strings.Contains(rendered, markup) {
			t.Errorf("HTML contains unescaped markup %q", markup)
		}
	}
	for _, text := range []string{
		"<p>" + strings.Join(strings.Fields(p.Description), " ") + "</p>",
		"<p>- ![image](https://example.com/x.png) <img src=x> `code` ~~gone~~ ===</p>",
		"<td><code>X-`Id'|%s</code></td>\n<td>the event's id, the same in every attempt</td>\n<td>yes</td>",
		"<code><b>{type}</b> | {tenant}</code>",
	} {
		if !strings.Contains(html.UnescapeString(rendered), text) {
			t.Errorf("HTML does not contain %q", text)
		}
	}
}

func TestRenderPage_GoSource_MatchesGofmt(t *testing.T) {
	runForEachPage(t, func(t *testing.T, _ *profile.Profile, page []byte) {
		for _, file := range []string{"`verify.go`", "`server.go`"} {
			source := docgentest.ExtractCodeBlocks(page)[file][0]
			formatted, err := format.Source([]byte(source))
			testutil.RequireNoError(t, err)
			if string(formatted) != source {
				t.Errorf("gofmt would change %s:\n%s", file, source)
			}
		}
	})
}
