package recovery_test

import (
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

func newExposureReport(severity string, subjects ...string) tidings.Report {
	return tidings.Report{Subjects: subjects, Data: []byte(`{"customer_address_ref":"a","evidence_ref":"e","severity":"` + severity + `"}`)}
}

func reportExposure(t *testing.T, client *tidings.Client, key, severity string, subjects ...string) tidings.Transition {
	t.Helper()
	return testutil.RequireValue(client.Report(t.Context(), "exposure", key, newExposureReport(severity, subjects...)))(t)
}

func TestReport_UnchangedWithNewSubject_ReturnsConflict(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		assertConflict := func(severity string, subjects ...string) {
			t.Helper()
			err := getError(acme.Report(t.Context(), "exposure", "k", newExposureReport(severity, subjects...)))
			if detail := assertProblem(t, err, 409, tidings.CodeConflict); !strings.Contains(detail, "subject") {
				t.Errorf("detail=%q, expected it to name the subjects", detail)
			}
		}
		reportExposure(t, acme, "k", "LOW")
		assertConflict("LOW", "dave")
		assertConflict("LOW", "dave") // the rejected report stored no subject

		changeID := *reportExposure(t, acme, "k", "HIGH", "ann", "dave").EventID
		for _, subjects := range [][]string{{"ann", "dave"}, {"dave", "ann", "ann"}, nil, {"ann"}, {"ann", "dave"}} {
			testutil.AssertEqual(t, "Ignored", reportExposure(t, acme, "k", "HIGH", subjects...).Ignored, tidings.IgnoredUnchanged)
		}
		assertConflict("HIGH", "ann", "bob")

		s.AdvanceClock(100 * day)
		waitUntilPruned(t, acme, changeID)
		testutil.AssertEqual(t, "Ignored after pruning", reportExposure(t, acme, "k", "HIGH", "bob").Ignored, tidings.IgnoredUnchanged)
	})
}
