package service

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
)

// ApplyAlertmanagerUpdates applies the alerts of one notification, from which Alertmanager omitted truncatedAlertCount more.
// Each report renews the condition's expiry, because Alertmanager never sends the resolution of a silenced alert.
func (s *Service) ApplyAlertmanagerUpdates(caller auth.Caller, updates []ConditionUpdate, truncatedAlertCount int) ([]tidings.Transition, error) {
	expiresAt := s.GetTime().Add(s.AlertmanagerExpiry)
	for i, update := range updates {
		updates[i].isFromAlertmanager = true
		if update.Report != nil {
			update.Report.ExpiresAt = expiresAt
		}
	}
	transitions, err := s.ApplyConditionUpdates(caller, "alerts", updates)
	if err == nil && truncatedAlertCount > 0 {
		s.log.Warn("Alertmanager omitted alerts from a notification: set max_alerts to 0 in its webhook_configs",
			"tenant", caller.Tenant, "truncatedAlerts", truncatedAlertCount)
	}
	return transitions, err
}
