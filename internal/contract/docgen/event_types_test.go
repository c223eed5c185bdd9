package docgen_test

import (
	"bytes"
	"testing"

	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/testutil"
)

func TestRenderPage_PublishedContractWithNoCatalog_ShowsItsEventsAndFeed(t *testing.T) {
	for name, expectedTexts := range map[string][]string{
		"foreshock": {"GET /v1/exposure?cursor=", "on a schedule", "`cursor_expired`", "### `exposure.match`", "### `exposure.revoked`",
			"### `coverage.health_changed`", `"stage": "REVOKED"`},
		"mosaic":     {"GET /v1/feed?cursor=", "### `youtube.description_match.observed`"},
		"mosaicdeck": {"### `alert.firing`", `"state": "resolved"`},
	} {
		_, page := renderPage(t, "", name)
		for _, text := range expectedTexts {
			if !bytes.Contains(page, []byte(text)) {
				t.Errorf("profile=%s: page does not contain %q", name, text)
			}
		}
		if name != "mosaicdeck" && bytes.Contains(page, []byte("alert.firing")) {
			t.Errorf("profile=%s: page shows alert.firing, which is not in its contract", name)
		}
	}
}

func TestContractExamples_EachEventType_MatchesExampleCatalog(t *testing.T) {
	for _, filename := range []string{"foreshock.yaml", "mosaic.yaml", "mosaicdeck.yaml"} {
		enforcing := testutil.RequireValue(catalog.LoadCatalog("../../../examples/catalog/" + filename))(t)
		for _, documented := range testutil.RequireValue(catalog.LoadCatalog("examples/" + filename))(t).ListEventTypes() {
			eventType, ok := enforcing.GetEventType(documented.Name)
			if !ok {
				t.Fatalf("examples/catalog/%s has no event type %s", filename, documented.Name)
			}
			testutil.RequireNoError(t, eventType.ValidateData(documented.Example))
		}
	}
}
