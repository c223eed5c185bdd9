package console

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/service"
)

type conditionRow struct {
	tidings.ConditionRecord
	Summary  string // the summary member of Data, if it has one
	severity string
	URL      string // the destination's page for an account alert, and otherwise the latest event's page
}

func (rc *requestContext) listOpenConditions(query tidings.ConditionQuery) (page tidings.Page[conditionRow], err error) {
	query.OmitAlertCopies = true
	records, err := rc.service.ListConditionRecords(rc.getContext(), rc.caller, query)
	if err != nil {
		return page, err
	}
	for _, record := range records.Data {
		var data struct{ Summary, Severity string }
		_ = json.Unmarshal(record.Data, &data) // a member that is not a string is ignored
		row := conditionRow{ConditionRecord: record, Summary: data.Summary, severity: data.Severity,
			URL: rc.buildResourceURL("events", record.EventID, record.Tenant)}
		if slices.Contains(service.ListAlertKinds(), record.Kind) && record.Tenant != tidings.OperatorTenant {
			row.URL = rc.buildResourceURL("destinations", record.Key, record.Tenant)
		}
		page.Data = append(page.Data, row)
	}
	page.NextCursor = records.NextCursor
	return page, nil
}

func (rc *requestContext) countOpenConditions() (tidings.ConditionCount, error) {
	return rc.service.CountConditions(rc.getContext(), rc.caller, tidings.ConditionCountQuery{OmitAlertCopies: true})
}

// maxRankedAlerts is how many alerts of each kind are read to find the worst.
const maxRankedAlerts = 500

// urgencyByName ranks account alerts by their kind, and other alerts by their severity. The default is 0.
var urgencyByName = map[string]int{"critical": 3, domain.AlertPrefix + "disabled": 2, "error": 2, "high": 2, domain.AlertPrefix + "failing": 2,
	domain.AlertPrefix + "dead_letters": 1, "warning": 1, "info": -1, "low": -1}

func (row conditionRow) getUrgency() int {
	return cmp.Or(urgencyByName[row.Kind], urgencyByName[strings.ToLower(row.severity)])
}

// An alertPreview holds the most urgent of the open conditions of the kind "alert" and account alerts.
type alertPreview struct {
	Rows           []conditionRow
	Count          tidings.Count
	ConditionCount tidings.Count // of every kind
}

func (rc *requestContext) loadAlertPreview() (preview alertPreview, err error) {
	counts, err := rc.countOpenConditions()
	if err != nil {
		return preview, err
	}
	for _, kind := range append([]string{"alert"}, service.ListAlertKinds()...) {
		count, isOpen := counts.ByKind[kind]
		if !isOpen {
			continue
		}
		page, err := rc.listOpenConditions(tidings.ConditionQuery{Kind: kind, Limit: maxRankedAlerts})
		if err != nil {
			return preview, err
		}
		preview.Rows, preview.Count = append(preview.Rows, page.Data...), preview.Count.AddCount(count)
	}
	slices.SortStableFunc(preview.Rows, func(a, b conditionRow) int {
		return cmp.Or(b.getUrgency()-a.getUrgency(), a.OpenedAt.Compare(b.OpenedAt))
	})
	preview.Rows, preview.ConditionCount = preview.Rows[:min(len(preview.Rows), previewRowCount)], counts.Total
	return preview, nil
}

type conditionListData struct {
	Page  tidings.Page[conditionRow]
	Count tidings.Count
	Kinds []string
}

// showConditions offers only the kinds that have an open condition, because the catalog also has those of other customers.
func (rc *requestContext) showConditions() error {
	kind := rc.Form.GetValue("kind")
	page, err := rc.listOpenConditions(tidings.ConditionQuery{Paging: rc.getPaging(), Kind: kind})
	if err != nil {
		return err
	}
	counts, err := rc.countOpenConditions()
	if err != nil {
		return err
	}
	count := counts.Total
	if kind != "" {
		count = counts.ByKind[kind]
		counts.ByKind[kind] = count // the selected kind stays an option
	}
	return rc.renderPage("conditions", conditionListData{Page: page, Count: count, Kinds: slices.Sorted(maps.Keys(counts.ByKind))})
}
