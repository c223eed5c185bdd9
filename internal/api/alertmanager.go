package api

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/service"
)

type alertmanagerNotification struct {
	ExternalURL     string              `json:"externalURL,omitzero"`
	Alerts          []alertmanagerAlert `json:"alerts"`
	TruncatedAlerts int                 `json:"truncatedAlerts,omitzero"`
}

type alertmanagerAlert struct {
	Status       string            `json:"status" enum:"firing,resolved"`
	Fingerprint  string            `json:"fingerprint"`
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations,omitzero"`
	GeneratorURL string            `json:"generatorURL,omitzero"`
}

// AllowUnknownFields implements httpapi.LenientBody.
func (*alertmanagerNotification) AllowUnknownFields() {}

type alertData struct {
	Rule        string            `json:"rule"`
	Site        string            `json:"site,omitzero"`
	Summary     string            `json:"summary"`
	URL         string            `json:"url"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

// ingestAlerts ignores Alertmanager's timestamps. An alert that Alertmanager resolved by timeout can
// fire again with its original startsAt, and that report would be discarded as out of order.
func ingestAlerts(s *service.Service, caller auth.Caller, notification alertmanagerNotification) (page tidings.Page[tidings.Transition], err error) {
	if notification.Alerts == nil {
		return page, domain.NewValidationError("alerts", "is required: this operation expects the body that Alertmanager's webhook receiver sends")
	}
	updates := make([]service.ConditionUpdate, len(notification.Alerts))
	for i, alert := range notification.Alerts {
		if updates[i], err = alert.toConditionUpdate(fmt.Sprintf("alerts[%d]", i), notification.ExternalURL); err != nil {
			return page, err
		}
	}
	page.Data, err = s.ApplyAlertmanagerUpdates(caller, updates, notification.TruncatedAlerts)
	return page, err
}

func (a alertmanagerAlert) toConditionUpdate(fieldPath, externalURL string) (service.ConditionUpdate, error) {
	update := service.ConditionUpdate{Kind: "alert", Key: a.Fingerprint}
	switch {
	case a.Fingerprint == "":
		return update, domain.NewValidationError(fieldPath+".fingerprint", "is required")
	case a.Status == "resolved":
		return update, nil
	case a.Status != "firing":
		return update, domain.NewValidationError(fieldPath+".status", "must be firing or resolved")
	}
	rule := cmp.Or(a.Labels["alertname"], a.Fingerprint)
	data, err := json.Marshal(alertData{Rule: rule, Site: a.Labels["site"], Summary: a.buildSummary(rule),
		URL: cmp.Or(a.GeneratorURL, externalURL), Labels: a.Labels, Annotations: a.Annotations}, json.Deterministic(true))
	update.Report = &tidings.Report{Data: data}
	return update, err
}

// buildSummary returns the summary annotation, or else rule followed by the labels that distinguish the alerts of that rule.
func (a alertmanagerAlert) buildSummary(rule string) string {
	if summary := a.Annotations["summary"]; summary != "" {
		return summary
	}
	var labelPairs []string
	for _, name := range slices.Sorted(maps.Keys(a.Labels)) {
		if name != "alertname" {
			labelPairs = append(labelPairs, name+"="+a.Labels[name])
		}
	}
	if len(labelPairs) == 0 {
		return rule
	}
	return rule + " (" + strings.Join(labelPairs, ", ") + ")"
}
