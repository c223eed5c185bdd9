package cli

import (
	"io"

	"github.com/tidings/tidings/internal/source/outbox"
)

type outboxCommand struct {
	Schema outboxSchemaCommand `cmd:"" help:"Print the SQL that creates the outbox in your database."`
}

type outboxSchemaCommand struct{}

func (outboxSchemaCommand) Run(stdio *standardStreams) error {
	_, err := io.WriteString(stdio.stdout, outbox.Schema)
	return err
}
