package console

import (
	"time"
	_ "time/tzdata" // a container may have no time zone database

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/service"
)

type periodOption struct {
	queryValue, label string
	period            service.Period
}

var periodOptions = []periodOption{
	{"1h", "Hour", service.Period{Step: time.Minute, StepCount: 60}},
	{"", "Day", service.LastDay},
	{"7d", "Week", service.Period{Step: 6 * time.Hour, StepCount: 28}},
	{"30d", "Month", service.Period{Step: 24 * time.Hour, StepCount: 30}},
}

// An activity holds the delivery statistics of one destination, one tenant or all tenants.
type activity struct {
	service.Summary
	PeriodTabs                 []navLink
	PendingURL, DeadLettersURL string
}

// loadActivity covers all destinations in the request's scope if destinationID is "".
func (rc *requestContext) loadActivity(destinationID string) (activity, error) {
	selectedPeriod := service.LastDay
	for _, option := range periodOptions {
		if option.queryValue == rc.Form.GetValue("period") {
			selectedPeriod = option.period
		}
	}
	var tabs []navLink
	for _, option := range periodOptions {
		tabs = append(tabs, navLink{Name: option.label, URL: rc.BuildCurrentURL("period", option.queryValue), IsCurrent: option.period == selectedPeriod})
	}
	// times.js adds the browser's time zone. An unknown one gives nil, which means UTC.
	selectedPeriod.Location, _ = time.LoadLocation(rc.Form.GetValue("timeZone"))
	summary, err := rc.service.GetSummary(rc.getContext(), rc.caller, destinationID, selectedPeriod)
	return activity{
		Summary:        summary,
		PeriodTabs:     tabs,
		PendingURL:     rc.BuildScopedURL("/deliveries", "state", string(tidings.Pending), "destination", destinationID),
		DeadLettersURL: rc.BuildScopedURL("/dead-letters", "destination", destinationID),
	}, err
}

type overviewData struct {
	Activity              activity
	UnhealthyDestinations []service.DestinationSummary
	UnhealthyCount        int
	Alerts                alertPreview
	HasDestinations       bool
}

func (rc *requestContext) showOverview() (err error) {
	var data overviewData
	if data.Activity, err = rc.loadActivity(""); err != nil {
		return err
	}
	if data.UnhealthyDestinations, data.UnhealthyCount, err = rc.service.ListUnhealthyDestinations(rc.getContext(), rc.caller, previewRowCount); err != nil {
		return err
	}
	if data.Alerts, err = rc.loadAlertPreview(); err != nil {
		return err
	}
	destinations, err := rc.service.ListDestinations(rc.getContext(), rc.caller, tidings.Paging{Limit: 1})
	if err != nil {
		return err
	}
	data.HasDestinations = len(destinations.Data) > 0
	return rc.renderPage("overview", data)
}
