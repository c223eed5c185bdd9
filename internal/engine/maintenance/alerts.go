package maintenance

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/condition"
	"github.com/tidings/tidings/internal/domain/svixid"
	"github.com/tidings/tidings/internal/engine/ingest"
	"github.com/tidings/tidings/internal/store"
)

// A destination is failing after minConsecutiveFailures attempts, the first of which is at least minFailureDuration old.
const (
	minConsecutiveFailures = 5
	minFailureDuration     = time.Minute
)

const alertBatchSize = 500

// An alertRule defines one kind of account alert, which is a condition that the server itself reports.
type alertRule struct {
	name             string
	summarySuffix    string
	listDestinations func(reader store.Reader, now time.Time) ([]store.UnhealthyDestination, error)
}

var alertRules = []alertRule{
	{"dead_letters", "has dead letters", func(reader store.Reader, _ time.Time) ([]store.UnhealthyDestination, error) {
		return reader.ListDestinationsWithDeadLetters()
	}},
	{"failing", "is failing", func(reader store.Reader, now time.Time) ([]store.UnhealthyDestination, error) {
		return reader.ListFailingDestinations(now.Add(-minFailureDuration), minConsecutiveFailures)
	}},
	{"disabled", "was disabled", func(reader store.Reader, _ time.Time) ([]store.UnhealthyDestination, error) {
		return reader.ListDisabledDestinations()
	}},
}

// AlertData is the event data of an account alert.
type AlertData struct {
	Rule          string                 `json:"rule"`
	Summary       string                 `json:"summary"`
	URL           string                 `json:"url"`
	Tenant        string                 `json:"tenant"`
	DestinationID string                 `json:"destinationId"`
	Reason        tidings.DisabledReason `json:"reason,omitzero"`
}

// ListAlertKinds returns the names of the condition kinds of account alerts.
func ListAlertKinds() (names []string) {
	for _, rule := range alertRules {
		names = append(names, rule.getKindName())
	}
	return append(names, sourceAlertRule.getKindName())
}

func (a alertRule) getKindName() string { return domain.AlertPrefix + a.name }

func (a alertRule) newConditionKind() *condition.Kind {
	name := a.getKindName()
	newEmission := func(state string) condition.EventTemplate {
		return condition.EventTemplate{Type: name + "." + state, Fields: condition.ParseObject(fmt.Appendf(nil, `{"state":%q}`, state))}
	}
	return &condition.Kind{Name: name, IDPrefix: "ae_", UsesULID: true, IsOrdered: true, Open: newEmission("firing"), Close: newEmission("resolved")}
}

// ReconcileAlerts opens and closes one batch of account alerts to match the health of destinations and sources, and reports whether more changes remain.
func (r *Runner) ReconcileAlerts(ctx context.Context) (hasMore bool, err error) {
	changes, err := r.computeSourceAlertChanges(r.store.NewReader(ctx))
	if err != nil {
		return false, err
	}
	for _, rule := range alertRules {
		ruleChanges, err := r.computeAlertChanges(r.store.NewReader(ctx), rule)
		if err != nil {
			return false, err
		}
		changes = append(changes, ruleChanges...)
	}
	return len(changes) > alertBatchSize, r.commitConditionChanges(changes[:min(len(changes), alertBatchSize)])
}

// computeAlertChanges returns the difference between the alerts of rule that are open and those that should be.
func (r *Runner) computeAlertChanges(reader store.Reader, rule alertRule) (changes []*ingest.ConditionChange, err error) {
	kind := rule.newConditionKind()
	openKeys, err := reader.ListOpenConditionKeys(kind.Name)
	if err != nil {
		return nil, err
	}
	destinations, err := rule.listDestinations(reader, r.store.GetTime())
	if err != nil {
		return nil, err
	}
	operator, err := reader.GetTenant(tidings.OperatorTenant)
	if err != nil {
		return nil, err
	}
	alertsToOpen := indexByAlertKey(slices.DeleteFunc(destinations, isExemptFromAlerts))
	for _, key := range openKeys {
		if _, isFiring := alertsToOpen[key]; !isFiring {
			changes = append(changes, newAlertClose(kind, key))
		}
		delete(alertsToOpen, key)
	}
	for key, destination := range alertsToOpen {
		if key.Tenant == operator.Name && operator.Key == store.NoTenant {
			continue // operator alerts are enabled by creating the operator tenant
		}
		changes = append(changes, newAlertReport(kind, key, r.encodeAlertData(rule, destination)))
	}
	return changes, nil
}

// isExemptFromAlerts reports whether destination is a Svix endpoint that was imported or set as disabled. Svix raises no alert for
// one, and does not count the messages that it misses as failures.
func isExemptFromAlerts(destination store.UnhealthyDestination) bool {
	return destination.DisabledReason == tidings.DisabledByRequest && svixid.IsEndpointID(destination.Destination)
}

// indexByAlertKey maps two condition keys to each destination: one in its own tenant, and one in the operator tenant.
func indexByAlertKey(destinations []store.UnhealthyDestination) map[store.ConditionKey]store.UnhealthyDestination {
	byKey := map[store.ConditionKey]store.UnhealthyDestination{}
	for _, unhealthy := range destinations {
		if unhealthy.Tenant != tidings.OperatorTenant {
			byKey[store.ConditionKey{Tenant: unhealthy.Tenant, Key: unhealthy.Destination}] = unhealthy
			byKey[store.ConditionKey{Tenant: tidings.OperatorTenant, Key: unhealthy.Tenant + "/" + unhealthy.Destination}] = unhealthy
		}
	}
	return byKey
}

func (r *Runner) encodeAlertData(rule alertRule, unhealthy store.UnhealthyDestination) []byte {
	data, _ := json.Marshal(AlertData{ // cannot fail, because the names are ASCII
		Rule:          rule.name,
		Summary:       fmt.Sprintf("Destination %s of %s %s", unhealthy.Destination, unhealthy.Tenant, rule.summarySuffix),
		URL:           r.config.PublicURL + "/destinations/" + url.PathEscape(unhealthy.Destination) + "?tenant=" + url.QueryEscape(unhealthy.Tenant),
		Tenant:        unhealthy.Tenant,
		DestinationID: unhealthy.Destination,
		Reason:        unhealthy.DisabledReason,
	})
	return data
}

func newAlertClose(kind *condition.Kind, key store.ConditionKey) *ingest.ConditionChange {
	return newAlertChange(kind, key, func(state condition.State, now time.Time) condition.Transition {
		return kind.ApplyClose(state, nil, time.Time{}, now)
	})
}

func newAlertReport(kind *condition.Kind, key store.ConditionKey, data []byte) *ingest.ConditionChange {
	report := condition.Report{ID: kind.NewID(), Data: data}
	return newAlertChange(kind, key, func(state condition.State, now time.Time) condition.Transition {
		return kind.ApplyReport(state, report, now)
	})
}

func newAlertChange(kind *condition.Kind, key store.ConditionKey, decide func(condition.State, time.Time) condition.Transition) *ingest.ConditionChange {
	return &ingest.ConditionChange{Tenant: key.Tenant, Kind: kind, Key: key.Key, IsAlert: true, RequiresExistingTenant: true, Decide: decide}
}
