package console

import (
	"os"
	"regexp"
	"testing"

	"github.com/tidings/tidings"
)

func TestGetAdvice_EveryFailureAndReason_HasRemedy(t *testing.T) {
	source, err := os.ReadFile("../../delivery.go")
	failures := regexp.MustCompile(`Failure = "(\w+)"`).FindAllSubmatch(source, -1)
	if len(failures) == 0 {
		t.Fatalf("found no Failure constants in delivery.go: err=%v", err)
	}
	for _, failure := range failures {
		if getAdvice(tidings.Delivery{State: tidings.Pending, LastFailure: tidings.Failure(failure[1])}).Remedy == "" {
			t.Errorf("no advice for failure=%s", failure[1])
		}
	}
	// For these reasons, the advice depends on the last attempt's status.
	lastStatusByReason := map[tidings.Reason]int{tidings.RetriesExhausted: 500, tidings.Redirect: 302, tidings.TestFailed: 404}
	for _, reason := range tidings.Reasons() {
		if getAdvice(tidings.Delivery{State: tidings.Failed, Reason: reason, LastStatus: lastStatusByReason[reason]}).Remedy == "" {
			t.Errorf("no advice for reason=%s", reason)
		}
	}
}
