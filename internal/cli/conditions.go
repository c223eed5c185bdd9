package cli

import (
	"time"

	"github.com/tidings/tidings"
)

type conditionsCommand struct {
	sessionFlags
	List   conditionsList   `cmd:"" default:"withargs" help:"List the open conditions."`
	Count  conditionsCount  `cmd:"" help:"Count the open conditions, by kind."`
	Report conditionsReport `cmd:"" help:"Report a condition's state, and open it if it is not open."`
	Close  conditionsClose  `cmd:"" help:"Close a condition."`
}

var conditionTable = tableFormat[tidings.ConditionRecord]{"ID TENANT KIND KEY OPENED EMITTED EXPIRES", func(c tidings.ConditionRecord) []string {
	return []string{c.ID, c.Tenant, c.Kind, c.Key, formatTime(c.OpenedAt), formatTime(c.EmittedAt), formatTime(c.ExpiresAt)}
}}

type conditionsList struct {
	listFlags
	Kind        string `placeholder:"KIND" help:"Filter by condition kind."`
	Destination string `placeholder:"ID" help:"Only conditions that this destination subscribes to, or was sent an event for."`
}

func (c *conditionsList) Run(s *session) error {
	query := tidings.ConditionQuery{Paging: c.getPaging(), Kind: c.Kind, Destination: c.Destination}
	return conditionTable.printList(s, c.listFlags, s.client.ConditionRecords(s.ctx, query))
}

type conditionsCount struct{}

func (c *conditionsCount) Run(s *session) error {
	return s.printResult(s.client.CountConditions(s.ctx, tidings.ConditionCountQuery{}))
}

type conditionArguments struct {
	Kind       string   `arg:"" help:"The condition kind, such as alert."`
	Key        string   `arg:"" help:"The condition key, unique within the kind."`
	OccurredAt pastTime `placeholder:"TIME" help:"Time of the state change. Default: now."`
}

type conditionsReport struct {
	conditionArguments
	File     string     `arg:"" optional:"" help:"File with the condition's data, a JSON object. Default: standard input."`
	ID       string     `placeholder:"ID" help:"The condition's id, used if this report opens it."`
	Expires  futureTime `placeholder:"TIME" help:"Time at which the condition closes automatically: RFC 3339, or a duration from now."`
	Baseline bool       `help:"Classify the report as baseline (initial state) instead of live."`
	Subject  []string   `sep:"none" placeholder:"SUBJECT" help:"A subject whose personal data the condition contains. Repeatable."`
}

func (c *conditionsReport) Run(s *session) error {
	data, err := s.readObject(s.ctx, c.File)
	if err != nil {
		return err
	}
	report := tidings.Report{ID: c.ID, OccurredAt: time.Time(c.OccurredAt), ExpiresAt: time.Time(c.Expires), Subjects: c.Subject, Data: data}
	if c.Baseline {
		report.Classification = tidings.Baseline
	}
	return s.printResult(s.client.Report(s.ctx, c.Kind, c.Key, report))
}

type conditionsClose struct {
	conditionArguments
	File string `arg:"" optional:"" help:"File with a JSON object to merge into the last reported data, or - for standard input."`
}

func (c *conditionsClose) Run(s *session) (err error) {
	closing := tidings.Closing{OccurredAt: time.Time(c.OccurredAt)}
	if c.File != "" {
		if closing.Data, err = s.readObject(s.ctx, c.File); err != nil {
			return err
		}
	}
	return s.printResult(s.client.CloseCondition(s.ctx, c.Kind, c.Key, closing))
}
