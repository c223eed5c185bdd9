package console

import (
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
)

type deadLetterListData struct {
	Deliveries     deliveryTable
	Count          tidings.Count
	NextCursor     string
	SearchedBackTo time.Time
	RecentReplays  []tidings.Replay
}

func (rc *requestContext) showDeadLetters() error {
	query := rc.parseDeliveryQuery()
	query.State, query.DeadLetters = "", true
	if rc.getExportFormat() != "" {
		return rc.exportDeliveries(query)
	}
	page, err := rc.service.ListDeliveries(rc.getContext(), rc.caller, query)
	if err := rc.handleFilterError(err); err != nil {
		return err
	}
	data := deadLetterListData{Deliveries: rc.buildDeliveryTable(page.Data), NextCursor: page.NextCursor, SearchedBackTo: page.SearchedBackTo}
	data.Deliveries.HasReplayButtons, data.Deliveries.ReturnPath = rc.caller.HasPermission(auth.SendDeliveries), rc.r.URL.RequestURI()
	if rc.Form.problem == nil {
		countQuery := tidings.DeadLetterQuery{Reason: query.Reason, Destination: query.Destination, Since: query.Since, Until: query.Until}
		if data.Count, err = rc.service.CountDeadLetters(rc.getContext(), rc.caller, countQuery); err != nil {
			return err
		}
	}
	if data.RecentReplays, err = rc.service.ListRecentReplays(rc.getContext(), rc.caller, previewRowCount); err != nil {
		return err
	}
	return rc.renderPage("dead-letters", data)
}

// showReplayForm fills the form from the query. The time range defaults to the whole retention period.
func (rc *requestContext) showReplayForm() error {
	if !rc.Form.HasValueOrError("since") {
		retention := max(rc.service.Retention, rc.service.FailedRetention, 24*time.Hour)
		rc.Form.values.Set("since", rc.service.GetTime().Add(-retention).Format(timeInputLayout))
	}
	return rc.renderReplayForm()
}

func (rc *requestContext) renderReplayForm() error { return rc.renderPage("replay-form", nil) }

// startReplayDryRun redirects to the dry run's page, which shows the delivery count and a button that starts the replay.
func (rc *requestContext) startReplayDryRun() error {
	replayRange := tidings.ReplayRange{
		Since: rc.Form.parseTime("since"), Until: rc.Form.parseTime("until"), Destination: rc.Form.GetValue("destination"),
		Include: tidings.Include(rc.Form.GetValue("include")), AllTenants: rc.GetTenant() == "", DryRun: true,
	}
	if replayRange.Include == "dismiss" {
		replayRange.Include, replayRange.Dismiss = tidings.IncludeFailed, true
	}
	if replayRange.Include == tidings.IncludeFailed || replayRange.Include == "" {
		replayRange.Reason = tidings.Reason(rc.Form.GetValue("reason"))
		replayRange.IncludeDismissed = rc.Form.isChecked("includeDismissed") && !replayRange.Dismiss
	}
	if rc.Form.problem != nil {
		return rc.renderReplayForm()
	}
	dryRun, err := rc.service.StartReplay(rc.getContext(), rc.caller, replayRange)
	if err != nil {
		return rc.handleFormError(err, rc.renderReplayForm)
	}
	return rc.redirectTo(rc.buildResourceURL("replays", dryRun.ID, rc.GetTenant()))
}

func (rc *requestContext) showReplay() error {
	replay, err := rc.service.GetReplay(rc.getContext(), rc.caller, rc.getPathID())
	if err != nil {
		return err
	}
	return rc.renderPage("replay", replay)
}

func (rc *requestContext) startReplay() error {
	dryRun, err := rc.service.GetReplay(rc.getContext(), rc.caller, rc.getPathID())
	if err != nil {
		return err
	}
	caller := rc.caller
	caller.Tenant = dryRun.Tenant
	replayRange := dryRun.ReplayRange
	replayRange.DryRun = false
	replay, err := rc.service.StartReplay(rc.getContext(), rc.withIdempotencyKey(caller), replayRange)
	if err != nil {
		return err
	}
	return rc.redirectTo(rc.buildResourceURL("replays", replay.ID, rc.GetTenant()))
}

func (rc *requestContext) cancelReplay() error {
	if _, err := rc.service.CancelReplay(rc.getContext(), rc.caller, rc.getPathID()); err != nil {
		return err
	}
	return rc.redirectTo(rc.buildResourceURL("replays", rc.getPathID(), rc.GetTenant()))
}
