package cli

import (
	"time"

	"github.com/tidings/tidings"
)

type readerKeysCommand struct {
	sessionFlags
	List   readerKeysList   `cmd:"" default:"withargs" help:"List the tenant's reader keys, newest first."`
	Create readerKeysCreate `cmd:"" help:"Create a key that reads the tenant's events, feed and conditions."`
	Revoke readerKeysRevoke `cmd:"" help:"Revoke a reader key, immediately on every node."`
}

type readerKeysList struct{ listFlags }

func (c *readerKeysList) Run(s *session) error {
	return keyTable.printList(s, c.listFlags, s.client.ReaderKeys(s.ctx, c.getPaging()))
}

type readerKeysCreate struct{ keyFlags }

func (c *readerKeysCreate) Run(s *session) error {
	return s.printNewKey(s.client.CreateReaderKey(s.ctx, tidings.NewReaderKey{Description: c.Description, ExpiresAt: time.Time(c.Expires)}))
}

type readerKeysRevoke struct{ idArgument }

func (c *readerKeysRevoke) Run(s *session) error {
	return s.printConfirmation("revoked key "+c.ID, s.client.RevokeReaderKey(s.ctx, c.ID))
}
