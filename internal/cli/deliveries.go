package cli

import (
	"fmt"
	"strconv"
	"time"

	"github.com/tidings/tidings"
)

type deliveriesCommand struct {
	sessionFlags
	List             deliveriesList             `cmd:"" default:"withargs" help:"List deliveries, newest event first."`
	Export           deliveriesExport           `cmd:"" help:"Print all matching deliveries as JSON Lines or CSV."`
	Show             deliveriesShow             `cmd:"" help:"Show a delivery with its attempts."`
	Attempts         deliveriesAttempts         `cmd:"" help:"List attempts, newest event first."`
	Replay           deliveriesReplay           `cmd:"" help:"Send a delivery again. For a time range, see tidings replays."`
	Dismiss          deliveriesDismiss          `cmd:"" help:"Exclude a failed delivery from account alerts."`
	CountDeadLetters deliveriesCountDeadLetters `cmd:"" help:"Count the failed deliveries that need action."`
}

var deliveryTable = tableFormat[tidings.Delivery]{"ID TENANT EVENT TYPE DESTINATION STATE ATTEMPTS LAST NEXT", func(d tidings.Delivery) []string {
	state := joinNonEmpty(string(d.State), string(d.Reason), getTextIf(d.Test, "test"), getTextIf(d.Dismissed, "dismissed"), getTextIf(d.BlockedBy != "", "blocked"))
	return []string{d.ID, d.Tenant, d.EventID, d.EventType, joinNonEmpty(d.DestinationID, getTextIf(d.DestinationDeleted, "(deleted)")), state, strconv.Itoa(d.AttemptCount),
		formatOutcome(d.LastStatus, d.LastFailure), formatTime(d.NextAttemptAt)}
}}

var attemptTable = tableFormat[tidings.Attempt]{"ATTEMPT STARTED DURATION OUTCOME RESPONSE", func(a tidings.Attempt) []string {
	const maxResponseLength = 200 // --json prints the full response
	response := joinNonEmpty(a.Error, getTextIf(a.Location != "", "Location: "+a.Location), fmt.Sprintf("%.*s", maxResponseLength, a.Response))
	return []string{strconv.Itoa(a.Number), formatTime(a.StartedAt), fmt.Sprintf("%dms", a.DurationMs), formatOutcome(a.Status, a.Failure), response}
}}

func formatOutcome(status int, failure tidings.Failure) string {
	return joinNonEmpty(getTextIf(status != 0, strconv.Itoa(status)), string(failure))
}

type deliveryFilterFlags struct {
	searchFlags
	timeRangeFlags
	State       tidings.DeliveryState `placeholder:"STATE" help:"Filter by state: pending, succeeded or failed."`
	Reason      tidings.Reason        `placeholder:"REASON" help:"Filter by failure reason, such as retries_exhausted."`
	Destination string                `placeholder:"ID" help:"Filter by destination id."`
	DeadLetters bool                  `help:"Only the failed deliveries that need action: no tests, account alerts or dismissed ones."`
	Event       string                `placeholder:"ID" help:"Filter by event id."`
}

func (f deliveryFilterFlags) buildQuery() tidings.DeliveryQuery {
	return tidings.DeliveryQuery{Text: f.Search, State: f.State, Reason: f.Reason, Destination: f.Destination, Event: f.Event, DeadLetters: f.DeadLetters,
		Since: time.Time(f.Since), Until: time.Time(f.Until)}
}

type deliveriesList struct {
	listFlags
	deliveryFilterFlags
	previewFlag
}

func (c *deliveriesList) Run(s *session) error {
	query, table := c.buildQuery(), deliveryTable
	query.Paging, query.Preview = c.getPaging(), c.Preview
	if c.Preview || c.Search != "" {
		table = table.addPreviewColumn(func(d tidings.Delivery) *tidings.Preview { return d.Preview })
	}
	return table.printList(s, c.listFlags, s.client.Deliveries(s.ctx, query))
}

type deliveriesShow struct{ idArgument }

func (c *deliveriesShow) Run(s *session) error {
	return s.printDelivery(s.client.Delivery(s.ctx, c.ID))
}

type deliveriesReplay struct{ idArgument }

func (c *deliveriesReplay) Run(s *session) error {
	return s.printDelivery(s.client.ReplayDelivery(s.ctx, c.ID))
}

type deliveriesDismiss struct{ idArgument }

func (c *deliveriesDismiss) Run(s *session) error {
	return s.printDelivery(s.client.DismissDelivery(s.ctx, c.ID))
}

func (s *session) printDelivery(delivery tidings.Delivery, err error) error {
	attempts := delivery.Attempts
	if s.isJSONOutput || len(attempts) == 0 {
		return s.printResult(delivery, err)
	}
	delivery.Attempts = nil
	if err := s.printResult(delivery, err); err != nil {
		return err
	}
	fmt.Fprintln(s.stdout)
	return attemptTable.printSlice(s, attempts)
}
