package cli

import (
	"fmt"

	"github.com/tidings/tidings"
)

type invalidMessagesCommand struct {
	sessionFlags
	List    invalidMessagesList    `cmd:"" default:"withargs" help:"List invalid messages, newest first."`
	Show    invalidMessagesShow    `cmd:"" help:"Show an invalid message with its headers and body."`
	Dismiss invalidMessagesDismiss `cmd:"" help:"Delete one invalid message, or all of a source."`
}

var invalidMessageTable = tableFormat[tidings.InvalidMessage]{"ID RECEIVED SOURCE TENANT POSITION ERROR", func(m tidings.InvalidMessage) []string {
	return []string{m.ID, formatTime(m.ReceivedAt), m.Source, m.Tenant, m.Position, m.Error}
}}

type invalidMessagesList struct {
	listFlags
	Source string `placeholder:"NAME" help:"Filter by source."`
}

func (c *invalidMessagesList) Run(s *session) error {
	return invalidMessageTable.printList(s, c.listFlags, s.client.InvalidMessages(s.ctx, tidings.InvalidMessageQuery{Paging: c.getPaging(), Source: c.Source}))
}

type invalidMessagesShow struct{ idArgument }

func (c *invalidMessagesShow) Run(s *session) error {
	return s.printResult(s.client.InvalidMessage(s.ctx, c.ID))
}

type invalidMessagesDismiss struct {
	ID     string `arg:"" optional:"" help:"The message id."`
	Source string `placeholder:"NAME" help:"Dismiss every invalid message of this source."`
}

func (c *invalidMessagesDismiss) Run(s *session) error {
	if (c.ID == "") == (c.Source == "") {
		return newExitError(exitUsage, "specify either a message id or --source")
	}
	if c.ID != "" {
		return s.printConfirmation("dismissed invalid message "+c.ID, s.client.DismissInvalidMessage(s.ctx, c.ID))
	}
	total := tidings.DismissalResult{HasMore: true}
	for total.HasMore {
		result, err := s.client.DismissInvalidMessages(s.ctx, c.Source)
		if err != nil {
			return fmt.Errorf("after %d messages were dismissed: %w", total.Dismissed, err)
		}
		total.Dismissed, total.HasMore = total.Dismissed+result.Dismissed, result.HasMore
	}
	return s.printResult(total, nil)
}
