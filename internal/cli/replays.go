package cli

import (
	"fmt"
	"time"

	"github.com/tidings/tidings"
)

type replaysCommand struct {
	sessionFlags
	List   replaysList   `cmd:"" default:"withargs" help:"List range replays, newest first."`
	Show   replaysShow   `cmd:"" help:"Show a range replay's progress."`
	Start  replaysStart  `cmd:"" help:"Replay, count or dismiss the deliveries of a time range."`
	Cancel replaysCancel `cmd:"" help:"Cancel a range replay. Deliveries that it has already queued are still sent."`
}

var replayTable = tableFormat[tidings.Replay]{"ID TENANT DESTINATION SINCE UNTIL INCLUDE STATE COUNT PROGRESS SUCCEEDED FAILED PENDING", func(r tidings.Replay) []string {
	include := joinNonEmpty(string(r.Include), string(r.Reason), getTextIf(r.DryRun, "dry-run"), getTextIf(r.Dismiss, "dismiss"),
		getTextIf(r.IncludeDismissed, "dismissed"))
	return []string{r.ID, r.Tenant + getTextIf(r.AllTenants, "(all)"), r.Destination, formatTime(r.Since), formatTime(r.Until), include,
		string(r.State), fmt.Sprint(r.Count), fmt.Sprintf("%d%%", int(100*r.Progress)),
		fmt.Sprint(r.Succeeded), fmt.Sprint(r.Failed), fmt.Sprint(r.Pending)}
}}

type replayWaitFlags struct {
	waitFlag
	WaitForOutcome bool `help:"Wait until every replayed delivery has succeeded or failed, and exit with 1 if any failed."`
}

type replaysList struct{ listFlags }

func (c *replaysList) Run(s *session) error {
	return replayTable.printList(s, c.listFlags, s.client.Replays(s.ctx, c.getPaging()))
}

type replaysShow struct {
	idArgument
	replayWaitFlags
}

func (c *replaysShow) Run(s *session) error {
	replay, err := s.client.Replay(s.ctx, c.ID)
	if err != nil {
		return err
	}
	return c.printReplay(s, replay)
}

type replaysStart struct {
	timeRangeFlags
	Destination      string          `placeholder:"ID" help:"Filter by destination id."`
	AllTenants       bool            `help:"Apply to all tenants."`
	Include          tidings.Include `enum:"failed,missing,pending,all" default:"failed" help:"One of ${enum}. Missing means events that match a subscription now, but were never routed to it. Pending retries now the deliveries that wait for a retry."`
	IncludeDismissed bool            `help:"Also send the failed deliveries that were dismissed."`
	Reason           tidings.Reason  `placeholder:"REASON" help:"Filter by failure reason."`
	DryRun           bool            `help:"Count the deliveries without sending them. Implies --wait."`
	Dismiss          bool            `help:"Dismiss the failed deliveries instead of sending them."`
	replayWaitFlags
}

func (c *replaysStart) Run(s *session) error {
	started, err := s.client.StartReplay(s.ctx, tidings.ReplayRange{Since: time.Time(c.Since), Until: time.Time(c.Until), Destination: c.Destination,
		AllTenants: c.AllTenants, Reason: c.Reason, Include: c.Include, IncludeDismissed: c.IncludeDismissed, DryRun: c.DryRun, Dismiss: c.Dismiss})
	if err != nil {
		return err
	}
	c.Wait = c.Wait || c.DryRun
	return c.printReplay(s, started)
}

// getAwaitedState returns tidings.Running until the replay has reached what the flags wait for.
func (w replayWaitFlags) getAwaitedState(job tidings.Replay) tidings.JobState {
	if w.WaitForOutcome && job.Pending > 0 {
		return tidings.Running
	}
	return job.State
}

func (w replayWaitFlags) printReplay(s *session, job tidings.Replay) error {
	if !w.Wait && !w.WaitForOutcome {
		return s.printResult(job, nil)
	}
	finished, err := waitForJob(s.ctx, job, w.getAwaitedState, func() (tidings.Replay, error) { return s.client.Replay(s.ctx, job.ID) })
	if err := s.printResult(finished, err); err != nil {
		return err
	}
	if finished.State == tidings.Cancelled {
		return newExitError(exitFailed, "the replay was cancelled")
	}
	if w.WaitForOutcome && finished.Failed > 0 {
		return newExitError(exitFailed, "%d of %d replayed deliveries failed", finished.Failed, finished.Count)
	}
	return nil
}

type replaysCancel struct{ idArgument }

func (c *replaysCancel) Run(s *session) error {
	return s.printResult(s.client.CancelReplay(s.ctx, c.ID))
}
