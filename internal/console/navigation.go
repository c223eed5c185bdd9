package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidings/tidings/internal/auth"
)

// A navLink is a menu item or a tab.
type navLink struct {
	Name, Icon, URL string
	IsCurrent       bool
}

type menuGroup struct {
	Name  string
	Links []navLink
}

func (rc *requestContext) BuildMenu() []menuGroup {
	currentSegment, _, _ := strings.Cut(strings.TrimPrefix(rc.r.URL.Path, "/"), "/")
	newLink := func(name, segment string, relatedSegments ...string) navLink {
		return navLink{Name: name, Icon: cmp.Or(segment, "overview"), URL: rc.BuildScopedURL("/" + segment),
			IsCurrent: segment == currentSegment || slices.Contains(relatedSegments, currentSegment)}
	}
	menu := []menuGroup{{Links: []navLink{
		newLink("Overview", ""),
		newLink("Destinations", "destinations", "new-destination"),
		newLink("Events", "events"),
		newLink("Deliveries", "deliveries"),
		newLink("Dead letters", "dead-letters", "new-replay", "replays"),
		newLink("Conditions", "conditions"),
	}}}
	if rc.service.IsEmailEnabled() || rc.IsOperator() {
		menu[0].Links = append(menu[0].Links, newLink("Alert email", "alert-email"))
	}
	if rc.canViewAuditLog() {
		menu[0].Links = append(menu[0].Links, newLink("Audit log", "audit-log"))
	}
	if !rc.IsOperator() && rc.caller.HasPermission(auth.ManageReaderKeys) {
		keysLink := newLink("Keys", "reader-keys")
		keysLink.Icon = "keys"
		menu[0].Links = append(menu[0].Links, keysLink)
	}
	var operatorLinks []navLink
	addLink := func(permission auth.Permission, link navLink) {
		if rc.caller.HasPermission(permission) {
			operatorLinks = append(operatorLinks, link)
		}
	}
	addLink(auth.AccessAllTenants, newLink("Tenants", "tenants", "new-tenant"))
	addLink(auth.AccessAllTenants, newLink("Invalid messages", "invalid-messages"))
	addLink(auth.EraseData, newLink("Suppressions", "suppressions"))
	addLink(auth.ManageKeys, newLink("Keys", "keys"))
	if len(operatorLinks) > 0 {
		menu = append(menu, menuGroup{Name: "Operator", Links: operatorLinks})
	}
	return append(menu, menuGroup{Name: "Guides", Links: []navLink{
		newLink("How to verify", "verify"), newLink("Event types", "event-types"), newLink("API reference", "reference"),
	}})
}

// A pagination holds the links below a list. A URL is empty if its link does not apply.
type pagination struct{ FirstURL, NextURL string }

func (rc *requestContext) BuildPagination(nextCursor string) (links pagination) {
	if rc.r.URL.Query().Get("cursor") != "" {
		links.FirstURL = rc.BuildCurrentURL("cursor", "")
	}
	if nextCursor != "" {
		links.NextURL = rc.BuildCurrentURL("cursor", nextCursor, "live", "")
	}
	return links
}
