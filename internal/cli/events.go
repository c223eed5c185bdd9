package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/terminal"
)

type eventsCommand struct {
	sessionFlags
	List   eventsList     `cmd:"" default:"withargs" help:"List events, newest first."`
	Export eventsExport   `cmd:"" help:"Print all matching events as JSON Lines or CSV."`
	Show   eventsShow     `cmd:"" help:"Show an event with its data."`
	Feed   eventsFeed     `cmd:"" help:"Print a tenant's public events in commit order."`
	Types  eventTypesList `cmd:"" help:"List event types."`
	Erase  eventsErase    `cmd:"" help:"Erase an event's data and the responses to it."`
}

var eventTable = tableFormat[tidings.EventRecord]{"ID TENANT TYPE CLASS OCCURRED ACCEPTED", func(e tidings.EventRecord) []string {
	class := joinNonEmpty(string(e.Classification), getTextIf(e.Withheld, "withheld"))
	return []string{e.ID, e.Tenant, e.Type, class, formatTime(e.OccurredAt), formatTime(e.AcceptedAt)}
}}

type eventFilterFlags struct {
	searchFlags
	timeRangeFlags
	Type           string                 `placeholder:"TYPE" help:"Filter by event type."`
	Classification tidings.Classification `placeholder:"CLASS" help:"Filter by classification: live or baseline."`
	Alerts         bool                   `help:"Include account alerts."`
}

func (f eventFilterFlags) buildQuery() tidings.EventQuery {
	return tidings.EventQuery{Text: f.Search, Type: f.Type, Classification: f.Classification, Since: time.Time(f.Since), Until: time.Time(f.Until), Alerts: f.Alerts}
}

type eventsList struct {
	listFlags
	eventFilterFlags
	previewFlag
}

func (c *eventsList) Run(s *session) error {
	query, table := c.buildQuery(), eventTable
	query.Paging, query.Preview = c.getPaging(), c.Preview
	if c.Preview || c.Search != "" {
		table = table.addPreviewColumn(func(e tidings.EventRecord) *tidings.Preview { return e.Preview })
	}
	return table.printList(s, c.listFlags, s.client.EventRecords(s.ctx, query))
}

type eventsShow struct {
	idArgument
	Public      bool   `help:"Print the public event, rendered in the tenant's profile."`
	Destination string `placeholder:"ID" help:"Print the public event, rendered in this destination's profile."`
}

func (c *eventsShow) Run(s *session) error {
	if !c.Public && c.Destination == "" {
		return s.printResult(s.client.EventRecord(s.ctx, c.ID))
	}
	event, err := s.client.Event(s.ctx, c.ID, c.Destination)
	if err != nil || s.isJSONOutput {
		return s.printResult(event, err)
	}
	_, err = fmt.Fprintln(s.stdout, terminal.FormatIndentedJSON(event))
	return err
}

type eventsErase struct {
	idArgument
	Yes bool `help:"Confirm the erasure, which is irreversible."`
}

func (c *eventsErase) Run(s *session) error {
	if !c.Yes {
		return newExitError(exitUsage, "this permanently erases the data of event %s and fails its pending deliveries: add --yes", c.ID)
	}
	return s.printConfirmation("erased the data of event "+c.ID, s.client.EraseEventData(s.ctx, c.ID))
}

type eventsFeed struct {
	From        string `xor:"start" placeholder:"WHEN" help:"Start position: oldest (the default), now, or an RFC 3339 time."`
	Cursor      string `xor:"start" placeholder:"CURSOR" help:"Resume from the cursor that an earlier run printed."`
	Destination string `placeholder:"ID" help:"Only events that this destination subscribes to, rendered in its profile."`
	Baseline    bool   `help:"Include baseline events."`
	Alerts      bool   `help:"Include account alerts."`
	Follow      bool   `short:"f" help:"Wait for new events, until Ctrl-C."`
}

const feedLongPollTimeout = tidings.Duration(30 * time.Second)

func (c *eventsFeed) Run(s *session) error {
	query := tidings.FeedQuery{Cursor: c.Cursor, Limit: maxPageSize, From: c.From,
		Destination: c.Destination, Baseline: c.Baseline, Alerts: c.Alerts}
	err := c.printPages(s, &query)
	if query.Cursor != "" && !tidings.HasCode(err, tidings.CodeCursorExpired) && !tidings.HasCode(err, tidings.CodeInvalidCursor) {
		s.printNotice("Resume with --cursor " + query.Cursor)
	}
	if c.Follow && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// printPages prints the feed from query, and advances query.Cursor past the last printed event.
func (c *eventsFeed) printPages(s *session, query *tidings.FeedQuery) error {
	for {
		page, err := s.client.Feed(s.ctx, *query)
		if err != nil {
			return err
		}
		if len(page.Data) > 0 || page.NextCursor != query.Cursor || !c.Follow {
			if err := printFeedPage(s, page); err != nil {
				return err
			}
		}
		query.From, query.Cursor = "", page.NextCursor
		if c.Follow && page.NextCursor != "" {
			query.Wait = feedLongPollTimeout
		} else if !page.HasMore {
			return nil
		}
	}
}

func printFeedPage(s *session, page tidings.Page[tidings.PublicEvent]) error {
	if s.isJSONOutput {
		return printFeedPageAsJSON(s, page)
	}
	var text strings.Builder
	for _, event := range page.Data {
		text.WriteString(terminal.EscapeLine(compactJSON(event)) + "\n")
	}
	_, err := io.WriteString(s.stdout, text.String())
	return err
}

// printFeedPageAsJSON prints page in the API's format, so that a script can store the cursor with the events.
// It concatenates the events, because an encoder would remove their whitespace.
func printFeedPageAsJSON(s *session, page tidings.Page[tidings.PublicEvent]) error {
	var events []byte
	for i, event := range page.Data {
		if i > 0 {
			events = append(events, ',')
		}
		events = append(events, event...)
	}
	cursor, err := encodeJSON(page.NextCursor)
	if err != nil {
		return err
	}
	return s.writeJSON(fmt.Appendf(nil, `{"data":[%s],"nextCursor":%s,"hasMore":%t}`+"\n", events, cursor, page.HasMore))
}
