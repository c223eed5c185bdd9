package sviximport_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/cli/sviximport"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

// A fixture is an import from a mockSvix to a server.
type fixture struct {
	t        *testing.T
	source   *mockSvix
	server   *servertest.Server
	receiver *servertest.Receiver
	importer sviximport.Importer
}

func newFixture(t *testing.T, server *servertest.Server) *fixture {
	source := startMockSvix(t)
	reader := sviximport.NewAPIReader(source.url+"/api/v1/", sourceToken)
	reader.InitialBackoff = time.Millisecond
	return &fixture{t, source, server, servertest.NewReceiver(t), sviximport.Importer{Source: reader, Target: server.Client,
		TargetReader: sviximport.NewAPIReader(server.URL, servertest.AdminKey), Profile: "svix", Ed25519Profile: "svix-ed25519", Concurrency: 8}}
}

// setEndpoint sets an endpoint whose URL is the receiver's. Members is empty, or starts with a comma.
func (f *fixture) setEndpoint(applicationID string, index int, members string) (path string) {
	return f.source.setEndpoint(applicationID, index, fmt.Sprintf(`"url":"%s/%d"%s`, f.receiver.URL, index, members))
}

// runImport advances the clock afterwards, so that a later update has a later time than the creation.
func (f *fixture) runImport() sviximport.Report {
	f.t.Helper()
	defer f.server.AdvanceClock(2 * time.Millisecond)
	return testutil.RequireValue(f.importer.RunImport(f.t.Context()))(f.t)
}

func (f *fixture) getDestination(applicationID string, index int) tidings.Destination {
	f.t.Helper()
	return testutil.RequireValue(f.server.Client.For(applicationID).Destination(f.t.Context(), formatID("ep_", index)))(f.t)
}

func (f *fixture) changeDestination(applicationID string, index int, change tidings.DestinationChange) {
	f.t.Helper()
	testutil.RequireValue(f.server.Client.For(applicationID).ChangeDestination(f.t.Context(), formatID("ep_", index), change))(f.t)
}

// callSvixAPI sends a request to the server's /api/v1, and returns the body of its 2xx response.
func (f *fixture) callSvixAPI(method, path, body string) string {
	f.t.Helper()
	response := f.server.SendRequest(method+" /api/v1"+path, body, "Content-Type: application/json")
	if response.Status/100 != 2 {
		f.t.Fatalf("%s %s: status=%d body=%s, expected 2xx", method, path, response.Status, response.Body)
	}
	return response.Body
}

// assertFindings compares each finding with the start of "RESOURCE OUTCOME DETAIL", where ids have no leading zeros.
func assertFindings(t *testing.T, report sviximport.Report, expectedPrefixes ...string) {
	t.Helper()
	if len(report.Findings) != len(expectedPrefixes) {
		t.Fatalf("findings=%+v, expected %q", report.Findings, expectedPrefixes)
	}
	for i, finding := range report.Findings {
		actual := fmt.Sprint(strings.ReplaceAll(finding.Resource, strings.Repeat("0", 26), ""), " ", finding.Outcome, " ", finding.Detail)
		if !strings.HasPrefix(actual, expectedPrefixes[i]) {
			t.Errorf("findings[%d]=%q, expected the prefix %q", i, actual, expectedPrefixes[i])
		}
	}
}
