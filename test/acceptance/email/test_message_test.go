package email_test

import (
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
)

func TestSendTestEmail_AcceptedRejectedOrOff_ReportsTheResult(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, f fixture) {
		assertResult := func(recipient, expectedError string) {
			t.Helper()
			result := testutil.RequireValue(f.server.Client.SendTestEmail(t.Context(), tidings.TestEmail{To: recipient}))(t)
			if result.Accepted != (expectedError == "") || !strings.Contains(result.Error, expectedError) {
				t.Errorf("to=%s: result=%+v, expected the error %q", recipient, result, expectedError)
			}
		}
		assertResult(operatorAddress, "")
		assertResult(rejectedAddress, "rejected the message")
		f.server.Config.Keys.SMTPURL, f.server.Config.Email = "", server.EmailSettings{}
		f.server.RestartServer()
		assertResult(operatorAddress, "email is off")
		f.assertSubjects(operatorAddress, "Test message")
	})
}
