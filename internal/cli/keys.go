package cli

import (
	"time"

	"github.com/tidings/tidings"
)

type keysCommand struct {
	sessionFlags
	List   keysList   `cmd:"" default:"withargs" help:"List API keys, newest first."`
	Create keysCreate `cmd:"" help:"Create an API key, scoped to --tenant if that is set."`
	Revoke keysRevoke `cmd:"" help:"Revoke an API key, immediately on every node."`
}

var keyTable = tableFormat[tidings.Key]{"ID ROLE TENANT CREATED EXPIRES DESCRIPTION", func(k tidings.Key) []string {
	return []string{k.ID, string(k.Role), k.Tenant, formatTime(k.CreatedAt), formatTime(k.ExpiresAt), k.Description}
}}

type keysList struct{ listFlags }

func (c *keysList) Run(s *session) error {
	return keyTable.printList(s, c.listFlags, s.client.Keys(s.ctx, c.getPaging()))
}

type keysCreate struct {
	Role tidings.Role `required:"" enum:"admin,backend,support,viewer,publisher,tenant,tenant_viewer,reader,metrics" help:"One of ${enum}."`
	keyFlags
}

type keyFlags struct {
	Description string     `placeholder:"TEXT" help:"Free-text description."`
	Expires     futureTime `placeholder:"TIME" help:"Expiry time: RFC 3339, or a duration from now such as 90d. Default: never."`
}

func (c *keysCreate) Run(s *session) error {
	return s.printNewKey(s.client.CreateKey(s.ctx, tidings.NewKey{Role: c.Role, Description: c.Description, ExpiresAt: time.Time(c.Expires)}))
}

func (s *session) printNewKey(key tidings.Key, err error) error {
	err = s.printResult(key, err)
	if err == nil {
		s.printNotice("Save the key now: it is not shown again.")
	}
	return err
}

type keysRevoke struct{ idArgument }

func (c *keysRevoke) Run(s *session) error {
	return s.printConfirmation("revoked key "+c.ID, s.client.RevokeKey(s.ctx, c.ID))
}
