package console

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/service"
)

var collectionsByResourceType = map[string]string{
	"delivery": "deliveries", "event": "events", "destination": "destinations", "tenant": "tenants",
}

type searchResult struct{ ID, ResourceType, Tenant, Description, URL string }

type searchData struct {
	Results []searchResult
	Scan    tidings.Page[service.Match] // the last page of the scan for an ID that has no index
}

// searchByID redirects to the matching resource if there is exactly one, and otherwise lists the matches.
// Text that is no resource's ID is searched for in the data of events.
func (rc *requestContext) searchByID() error {
	text := rc.Form.GetValue("id")
	matches, err := rc.service.FindByID(rc.getContext(), rc.caller, text)
	if err != nil {
		return err
	}
	var data searchData
	if len(matches) == 0 {
		if data.Scan, err = rc.service.ScanForID(rc.getContext(), rc.caller, text, rc.getPaging()); err != nil {
			return err
		}
		matches = data.Scan.Data
	}
	for _, match := range matches {
		data.Results = append(data.Results, searchResult{
			ID: match.ID, ResourceType: match.ResourceType, Tenant: match.Tenant, Description: match.Description,
			URL: rc.buildResourceURL(collectionsByResourceType[match.ResourceType], match.ID, match.Tenant),
		})
	}
	switch {
	case len(data.Results) == 1:
		return rc.redirectTo(data.Results[0].URL)
	case len(data.Results) == 0 && !data.Scan.HasMore:
		return rc.redirectTo(rc.BuildScopedURL("/events", "q", text))
	default:
		return rc.renderPage("search-results", data)
	}
}
