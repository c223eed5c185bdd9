package cli

import (
	"github.com/tidings/tidings"
)

type emailCommand struct {
	sessionFlags
	Test emailTest `cmd:"" help:"Send a test message through the server's SMTP settings."`
}

type emailTest struct {
	To string `arg:"" help:"The recipient's address."`
}

func (c *emailTest) Run(s *session) error {
	result, err := s.client.SendTestEmail(s.ctx, tidings.TestEmail{To: c.To})
	if err := s.printResult(result, err); err != nil || result.Accepted {
		return err
	}
	return newExitError(exitFailed, "the test message was not accepted")
}
