package cli

import (
	"time"

	"github.com/tidings/tidings"
)

type deliveriesCountDeadLetters struct {
	timeRangeFlags
	Reason      tidings.Reason `placeholder:"REASON" help:"Filter by failure reason, such as retries_exhausted."`
	Destination string         `placeholder:"ID" help:"Filter by destination id."`
}

func (c *deliveriesCountDeadLetters) Run(s *session) error {
	return s.printResult(s.client.CountDeadLetters(s.ctx,
		tidings.DeadLetterQuery{Reason: c.Reason, Destination: c.Destination, Since: time.Time(c.Since), Until: time.Time(c.Until)}))
}
