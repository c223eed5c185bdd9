package cli

import (
	"time"

	"github.com/tidings/tidings"
)

var attemptRecordTable = tableFormat[tidings.AttemptRecord]{"DELIVERY EVENT DESTINATION " + attemptTable.header, func(a tidings.AttemptRecord) []string {
	return append([]string{a.DeliveryID, a.EventID, a.DestinationID}, attemptTable.formatRow(a.Attempt)...)
}}

type deliveriesAttempts struct {
	listFlags
	timeRangeFlags
	Destination string                `placeholder:"ID" help:"Filter by destination id."`
	Event       string                `placeholder:"ID" help:"Filter by event id."`
	Outcome     tidings.DeliveryState `placeholder:"OUTCOME" help:"Filter by outcome: succeeded or failed."`
}

func (c *deliveriesAttempts) Run(s *session) error {
	return attemptRecordTable.printList(s, c.listFlags, s.client.ListAttempts(s.ctx, tidings.AttemptQuery{Paging: c.getPaging(),
		Destination: c.Destination, Event: c.Event, Outcome: c.Outcome, Since: time.Time(c.Since), Until: time.Time(c.Until)}))
}

type destinationsCounts struct {
	idArgument
	timeRangeFlags
}

func (c *destinationsCounts) Run(s *session) error {
	return s.printResult(s.client.CountDeliveries(s.ctx, c.ID, tidings.TimeRange{Since: time.Time(c.Since), Until: time.Time(c.Until)}))
}
