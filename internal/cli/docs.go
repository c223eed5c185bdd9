package cli

import "github.com/tidings/tidings/internal/contract/docgen"

type docsCommand struct{ profileFlags }

func (c *docsCommand) Run(stdio *standardStreams) error {
	eventCatalog, wireProfile, err := c.loadProfile()
	if err != nil {
		return err
	}
	_, err = stdio.stdout.Write(docgen.RenderPage(wireProfile, eventCatalog.ListEventTypes()))
	return err
}
