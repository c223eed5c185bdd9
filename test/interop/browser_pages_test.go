package interop

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
)

var screenshotDirectory = flag.String("screenshots", "", "directory in which the browser tests save a screenshot of each page")

// A pageCase opens path, clicks the controls in clickLabels, and then expects expectedText.
type pageCase struct {
	name, path   string
	clickLabels  []string
	expectedText string
}

var pageCases = []pageCase{
	{"overview", "/", nil, "Only 12 tins"},
	{"destinations", "/destinations", nil, "Order fulfilment"},
	{"destination", "/destinations/billing?tenant=globex", nil, "Every attempt has failed"},
	{"rotate", "/destinations/accounting?tenant=acme", []string{"Rotate secret"}, "The old secret stops"},
	{"new-destination", "/new-destination", nil, "Where to send"},
	{"edit-destination", "/destinations/orders/edit?tenant=acme", []string{"Filter by", "Authentication", "Profile and"}, "Custom headers"},
	{"form-error", "/new-destination?tenant=acme", []string{"Add destination"}, "This is required"},
	{"events", "/events", nil, "order.shipped"},
	{"event", "/events?tenant=acme&type=order.shipped", []string{"order.shipped"}, "9007199254741001"},
	{"deliveries", "/deliveries?tenant=globex", nil, "Warehouse"},
	{"delivery", "/dead-letters?tenant=globex", []string{"invoice.issued"}, "No retries are left"},
	{"retrying", "/deliveries?tenant=globex&state=pending&destination=billing", []string{"invoice.issued"}, "Next attempt"},
	{"redirect", "/dead-letters?tenant=initech&reason=redirect", []string{"order.created"}, "It redirected to /sandbox"},
	{"dead-letters", "/dead-letters", nil, "308 Permanent Redirect"},
	{"new-replay", "/new-replay?tenant=acme", nil, "What to do"},
	{"replay", "/new-replay?tenant=acme", []string{"Count them"}, "Each keeps its event's ID"},
	{"conditions", "/conditions", []string{"Only 12 tins"}, "low_stock"},
	{"tenants", "/tenants", nil, "initech"},
	{"new-tenant", "/new-tenant", nil, "It cannot be changed"},
	{"tenant", "/tenants/acme?tenant=acme", nil, "Maximum destinations"},
	{"portal-link", "/tenants/acme?tenant=acme", []string{"Create a portal link"}, "It works once"},
	{"suppressions", "/suppressions", nil, "ticket 4821"},
	{"keys", "/keys", nil, "Nightly reconciliation"},
	{"key", "/keys", []string{"Create key"}, "Copy it now"},
	{"verify", "/verify?tenant=acme", nil, "Verify a request"},
	{"event-types", "/event-types", []string{"order.created"}, "TEA-250"},
	{"reference", "/reference", []string{"POST"}, "Response: "},
	{"find", "/find?id=nothing", nil, "Nothing matches"},
	{"empty", "/?tenant=newcomer", nil, "Add the first destination"},
	{"not-found", "/nowhere", nil, "No such page"},
	{"sign-in", "/sign-in", nil, "Admin key"},
	{"expired-link", "/sign-in/expired", []string{"Continue"}, "no longer works"},
}

// This also checks that the demo provides data for every page.
func TestBrowser_EveryPage_PassesAccessibilityAudit(t *testing.T) {
	b := newBrowser(t)
	demo := binarytest.StartDemo(t, "--listen", "127.0.0.1:0")
	b.openURL(demo.SignInLink)
	b.auditPage("link")
	b.clickAndWaitForNavigation("Continue")
	for _, page := range pageCases {
		b.openURL(demo.URL + page.path)
		for _, label := range page.clickLabels {
			b.clickControl(label)
		}
		b.waitForText(page.expectedText)
		b.auditPage(page.name)
	}
}

// auditPage runs the accessibility audit at both widths and in both colour schemes, and saves screenshots under name if requested.
func (b *browser) auditPage(name string) {
	b.t.Helper()
	for _, width := range []int64{375, 1280} {
		b.setViewport(width)
		for _, colorScheme := range []string{"dark", "light"} {
			b.setColorScheme(colorScheme)
			// Colours do not depend on the width, so each width and each colour scheme is audited once.
			if (width == 375) == (colorScheme == "dark") {
				b.assertAccessible()
			}
			if *screenshotDirectory != "" {
				evaluateScript[bool](b, `scrollTo(0, 0); true`)
				path := filepath.Join(*screenshotDirectory, fmt.Sprintf("%s-%d-%s.png", name, width, colorScheme))
				testutil.RequireNoError(b.t, os.WriteFile(path, runAction(b, chromedp.FullScreenshot(100)), 0o644))
			}
		}
	}
}
