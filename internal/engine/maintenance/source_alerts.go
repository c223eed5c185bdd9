package maintenance

import (
	"encoding/json/v2"
	"net/url"
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/ingest"
	"github.com/tidings/tidings/internal/store"
)

// sourceAlertRule is about a source, so its alerts exist only in the operator tenant.
var sourceAlertRule = alertRule{name: domain.InvalidMessagesRule}

type sourceAlertData struct {
	Rule    string `json:"rule"`
	Summary string `json:"summary"`
	URL     string `json:"url"`
	Source  string `json:"source"`
}

// computeSourceAlertChanges keeps one alert open for each source that has invalid messages.
func (r *Runner) computeSourceAlertChanges(reader store.Reader) (changes []*ingest.ConditionChange, err error) {
	operator, err := reader.GetTenant(tidings.OperatorTenant)
	if err != nil || operator.Key == store.NoTenant {
		return nil, err
	}
	kind := sourceAlertRule.newConditionKind()
	openKeys, err := reader.ListOpenConditionKeys(kind.Name)
	if err != nil {
		return nil, err
	}
	sources, err := reader.ListSourcesWithInvalidMessages()
	if err != nil {
		return nil, err
	}
	for _, key := range openKeys {
		if !slices.Contains(sources, key.Key) {
			changes = append(changes, newAlertClose(kind, key))
		}
	}
	for _, source := range sources {
		key := store.ConditionKey{Tenant: tidings.OperatorTenant, Key: source}
		if !slices.Contains(openKeys, key) {
			data, _ := json.Marshal(sourceAlertData{ // cannot fail, because the name is ASCII
				Rule: sourceAlertRule.name, Summary: "Source " + source + " has invalid messages", Source: source,
				URL: r.config.PublicURL + "/invalid-messages?source=" + url.QueryEscape(source),
			})
			changes = append(changes, newAlertReport(kind, key, data))
		}
	}
	return changes, nil
}
