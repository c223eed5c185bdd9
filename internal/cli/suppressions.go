package cli

import (
	"fmt"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/invisible"
)

type suppressionsCommand struct {
	sessionFlags
	List    suppressionsList    `cmd:"" default:"withargs" help:"List suppressions, newest first."`
	Show    suppressionsShow    `cmd:"" help:"Show a suppression and its progress."`
	Create  suppressionsCreate  `cmd:"" help:"Withhold every event that references a subject."`
	Reverse suppressionsReverse `cmd:"" help:"Stop withholding events for the subject. Of those that were withheld, only the closes and current states of conditions are emitted."`
}

var suppressionTable = tableFormat[tidings.Suppression]{"ID TENANT ERASE STATE EVENTS CREATED NOTE", func(s tidings.Suppression) []string {
	return []string{s.ID, s.Tenant + getTextIf(s.AllTenants, "(all)"), getTextIf(s.Erase, "yes"), string(s.State), fmt.Sprint(s.Events), formatTime(s.CreatedAt), s.Note}
}}

type suppressionsList struct{ listFlags }

func (c *suppressionsList) Run(s *session) error {
	return suppressionTable.printList(s, c.listFlags, s.client.Suppressions(s.ctx, c.getPaging()))
}

type suppressionsShow struct {
	idArgument
	waitFlag
}

func (c *suppressionsShow) Run(s *session) error {
	suppression, err := s.client.Suppression(s.ctx, c.ID)
	if err != nil {
		return err
	}
	return c.printSuppression(s, suppression)
}

type suppressionsCreate struct {
	Subject    string `arg:"" help:"The subject, or - to read it from standard input and keep it out of the shell's history."`
	Erase      bool   `help:"Also erase the stored data that references the subject."`
	Yes        bool   `help:"Confirm --erase, which is irreversible."`
	AllTenants bool   `help:"Apply to all tenants."`
	Note       string `placeholder:"TEXT" help:"A note that identifies the suppression, because the subject is not stored."`
	waitFlag
}

func (c *suppressionsCreate) Run(s *session) (err error) {
	if c.Erase && !c.Yes {
		return newExitError(exitUsage, "--erase is irreversible: add --yes")
	}
	if c.Subject == "-" {
		if c.Subject, err = s.readText(s.ctx, c.Subject); err != nil {
			return err
		}
	}
	created, err := s.client.Suppress(s.ctx, tidings.NewSuppression{Subject: invisible.TrimText(c.Subject), Erase: c.Erase, AllTenants: c.AllTenants, Note: c.Note})
	if err != nil {
		return err
	}
	return c.printSuppression(s, created)
}

func (w waitFlag) printSuppression(s *session, job tidings.Suppression) error {
	if !w.Wait {
		return s.printResult(job, nil)
	}
	return s.printResult(waitForJob(s.ctx, job, func(job tidings.Suppression) tidings.JobState { return job.State },
		func() (tidings.Suppression, error) { return s.client.Suppression(s.ctx, job.ID) }))
}

type suppressionsReverse struct{ idArgument }

func (c *suppressionsReverse) Run(s *session) error {
	return s.printConfirmation("reversed suppression "+c.ID, s.client.ReverseSuppression(s.ctx, c.ID))
}
