package email_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil"
)

func TestAlertEmail_InvalidMessage_IsReportedOnlyToOperator(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, f fixture) {
		f.setAlertEmails("acme", customerAddress)
		f.server.StoreInvalidMessage("acme", "body")
		f.runJobsAfter(0)
		f.runJobsAfter(3 * time.Minute)
		f.drainQueue()
		message := f.assertSubjects(operatorAddress, "Source orders has invalid messages")[0]
		testutil.AssertEqual(t, "has the link", strings.Contains(message.HTML, "/invalid-messages?source=orders"), true)
		f.assertSubjects(customerAddress)
	})
}
