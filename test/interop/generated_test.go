package interop

import (
	"net/http"
	"testing"

	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/docgentest"
)

const exampleCatalogPath = "../../examples/catalog/catalog.yaml"

func TestGeneratedVerifiers_EveryProfile_AcceptDeliveriesAndRejectForgeries(t *testing.T) {
	exampleCatalog, err := catalog.LoadCatalog(exampleCatalogPath)
	testutil.RequireNoError(t, err)
	server := binarytest.StartServer(t, "--catalog", exampleCatalogPath)
	for _, p := range exampleCatalog.ListProfiles() {
		t.Run(p.Name, func(t *testing.T) {
			t.Parallel()
			d := newTestDestination(t, server.Client, p.Name)
			validRequests := []docgentest.Request{d.deliverEvent(t), d.deliverTestEvent(t)}
			d.rotateSecret(t)
			rotated := d.deliverEvent(t)
			page := runCommand(t, "docs", "--profile", p.Name, "--catalog", exampleCatalogPath)
			docgentest.RunForEachLanguage(t, page, d.initialKey, func(t *testing.T, r *docgentest.Receiver) {
				for _, request := range validRequests {
					r.AssertAccepted(t, p, request)
					r.AssertForgeriesRejected(t, p, request)
				}
				if p.Overlap > 0 {
					r.AssertAccepted(t, p, rotated)
				} else if status := r.PostRequest(t, rotated); status != http.StatusUnauthorized {
					t.Errorf("after a rotation with no overlap, status=%d for the old secret, expected 401", status)
				}
			})
		})
	}
}
