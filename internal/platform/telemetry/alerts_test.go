package telemetry_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

const examplesDirectory = "../../../examples/prometheus/"

func readFile(t *testing.T, path string) string {
	t.Helper()
	return string(testutil.RequireValue(os.ReadFile(path))(t))
}

// findSubmatches returns the first capture group of every match of pattern in text.
func findSubmatches(t *testing.T, pattern, text string) (submatches []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		submatches = append(submatches, match[1])
	}
	if len(submatches) == 0 {
		t.Fatalf("pattern %s has no match", pattern)
	}
	return submatches
}

func scrapeAllMetrics() string {
	m := newMetrics()
	recordAllMetrics(m)
	return scrapeMetrics(m).Body.String()
}

func TestAlertRules_Promtool_AcceptsRulesAndMetrics(t *testing.T) {
	promtool := pgtest.RequireProgram(t, "promtool")
	for _, args := range []string{"check rules alerts.yml", "test rules alerts_test.yml", "check metrics"} {
		cmd := exec.CommandContext(t.Context(), promtool, strings.Fields(args)...)
		cmd.Dir, cmd.Stdin = examplesDirectory, strings.NewReader(scrapeAllMetrics())
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, out)
		}
	}
}

func TestAlertRules_EachRule_UsesExistingMetricsAndHasTest(t *testing.T) {
	rules, tests, metricsText := readFile(t, examplesDirectory+"alerts.yml"), readFile(t, examplesDirectory+"alerts_test.yml"), scrapeAllMetrics()
	for _, name := range findSubmatches(t, `\b(tidings_\w+)`, rules) {
		if !regexp.MustCompile(`(?m)^` + name + `[ {]`).MatchString(metricsText) {
			t.Errorf("alerts.yml refers to the unknown metric %s", name)
		}
	}
	for _, alert := range findSubmatches(t, `alert: (\w+)`, rules) {
		if !strings.Contains(tests, `alertname="`+alert+`"`) {
			t.Errorf("alerts_test.yml has no test in which %s fires", alert)
		}
	}
}

func TestMetrics_EachMetric_IsDocumented(t *testing.T) {
	docs := readFile(t, "../../../docs/telemetry.md")
	for _, name := range findSubmatches(t, `# TYPE (tidings_\w+)`, scrapeAllMetrics()) {
		if !strings.Contains(docs, "`"+name+"`") {
			t.Errorf("docs/telemetry.md does not document %s", name)
		}
	}
}
