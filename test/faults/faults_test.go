//go:build linux

package faults

import (
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/fixturetest"
)

var (
	seedFlag       = flag.Uint64("seed", 1, "random seed for the faults, their targets and durations, and the receivers' responses")
	faultCountFlag = flag.Int("faults", 0, "number of faults to inject; by default, one of each kind")
	eventCountFlag = flag.Int64("events", 3000, "minimum number of events to publish")
	rateFlag       = flag.Int("rate", 400, "target publish rate, in events per second")
	noiseFlag      = flag.Float64("noise", 0.05, "scale of the noisy tenants' connection and destination counts; 1 is full size")
	heavyNoiseFlag = flag.Bool("heavy-noise", false, "add the noisy tenants that publish fan-out batches and 1 MiB events")
)

func TestMain(m *testing.M) { os.Exit(binarytest.RunTests(m)) }

var deploymentFactories = map[string]func(*testing.T) *deployment{"sqlite": deployOnSQLite, "postgres": deployOnPostgreSQL}

func TestGuarantees_UnderFaults_AreNotViolated(t *testing.T) {
	for name, deploy := range deploymentFactories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			system := deploy(t)
			faultKinds := system.listFaultKinds()
			config := runConfig{seed: *seedFlag, faultKinds: faultKinds, faultCount: max(*faultCountFlag, len(faultKinds)), eventCount: *eventCountFlag, eventsPerSecond: *rateFlag,
				noiseBehaviors: lightBehaviors, noiseScale: *noiseFlag, progressTimeout: testutil.DefaultTimeout}
			if *heavyNoiseFlag {
				config.noiseBehaviors = slices.Concat(lightBehaviors, heavyBehaviors)
			}
			r := executeRun(t, system, config)
			t.Log(r.formatSummary())
			for _, violation := range r.report.formatViolations() {
				t.Error(violation)
			}
		})
	}
}

// faultFreeConfig injects no faults, so any duplicate delivery is a violation.
var faultFreeConfig = runConfig{seed: 1, eventCount: 1500, eventsPerSecond: 800, changeCount: 8, progressTimeout: testutil.DefaultTimeout}

func TestGuarantees_WithoutFaults_NoDuplicateDeliveries(t *testing.T) {
	for name, deploy := range deploymentFactories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, violation := range executeRun(t, deploy(t), faultFreeConfig).report.formatViolations() {
				t.Error(violation)
			}
		})
	}
}

// Each trigger corrupts the stored state in one way that the server cannot detect.
func TestGuaranteeChecks_CorruptedDatabase_ReportViolation(t *testing.T) {
	const ignoreWrite = ` BEGIN SELECT RAISE(IGNORE); END`
	for _, c := range []struct {
		name, trigger     string
		expectedViolation guarantee
	}{
		{"a queue insert is lost", `BEFORE INSERT ON queue WHEN random() % 20 = 0` + ignoreWrite, durability},
		{"a queue delete is lost", `BEFORE DELETE ON queue WHEN random() % 20 = 0` + ignoreWrite, deliveryUniqueness},
		// Only in the stream that has idempotency keys: in the other, a repeated publish would be a conflict.
		{"a number is reformatted", `AFTER INSERT ON events WHEN NOT new.has_subjects AND new.public_id LIKE 't_-0-%' BEGIN
			UPDATE events SET data = CAST(replace(CAST(data AS TEXT), '1.10', '1.1') AS BLOB) WHERE seq = new.seq; END`, payloadIntegrity},
		{"a rotation is ignored", `AFTER UPDATE ON destinations BEGIN
			UPDATE destinations SET credentials = old.credentials WHERE id = new.id; END`, configPropagation},
		{"a pause is ignored", `AFTER UPDATE ON destinations BEGIN
			UPDATE destinations SET state = 'active' WHERE id = new.id; END`, configPropagation},
		{"a suppression has an incorrect subject hash", `AFTER UPDATE OF state ON suppressions BEGIN
			UPDATE suppressions SET subject_hash = randomblob(16) WHERE public_id = new.public_id; END`, configPropagation},
		{"the feed has gaps", `AFTER INSERT ON events WHEN random() % 20 = 0 BEGIN
			UPDATE events SET is_suppressed = TRUE WHERE seq = new.seq; END`, feedCompleteness},
		{"a failure has no reason", `BEFORE UPDATE OF reason ON deliveries WHEN new.reason <> ''` + ignoreWrite, failureVisibility},
		{"a delivery fails without an attempt", `BEFORE INSERT ON queue WHEN new.ordering_hash = 0 AND new.destination_id IN (SELECT id FROM destinations WHERE state = 'paused') BEGIN
			UPDATE deliveries SET reason = 'retries_exhausted' WHERE event_seq = new.event_seq AND destination_id = new.destination_id; SELECT RAISE(IGNORE); END`, destinationIsolation},
		{"a suppressed delivery is deleted", `AFTER UPDATE OF reason ON deliveries WHEN new.reason = 'suppressed' AND NOT EXISTS (SELECT 1 FROM attempts WHERE event_seq = new.event_seq) BEGIN
			DELETE FROM deliveries WHERE event_seq = new.event_seq AND destination_id = new.destination_id; END`, durability},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			assertTriggerIsDetected(t, faultFreeConfig, c.trigger, c.expectedViolation)
		})
	}
}

func TestGuaranteeChecks_TenantGetsNoDeliveries_ReportViolation(t *testing.T) {
	t.Parallel()
	config := runConfig{seed: 1, eventCount: 400, eventsPerSecond: 100, changeCount: 4, progressTimeout: 500 * time.Millisecond}
	assertTriggerIsDetected(t, config, `BEFORE INSERT ON queue WHEN new.event_seq IN (SELECT seq FROM events WHERE public_id LIKE 't1-%')
		BEGIN SELECT RAISE(IGNORE); END`, tenantProgress)
}

func assertTriggerIsDetected(t *testing.T, config runConfig, trigger string, expectedViolation guarantee) {
	system := deployOnSQLite(t)
	db := fixturetest.OpenSQLite(t, system.nodes[0].DataDirectory)
	testutil.RequireValue(db.Exec(`CREATE TRIGGER injected_corruption ` + trigger))(t)
	testutil.RequireNoError(t, db.Close())

	r := executeRun(t, system, config)
	if !r.report.hasViolation(expectedViolation) {
		t.Errorf("expected a violation of %q, actual violations: %q", expectedViolation, r.report.formatViolations())
	}
}
