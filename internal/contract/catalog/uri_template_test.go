package catalog_test

import (
	"fmt"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
)

func TestValidateData_URITemplateFormat_FollowsRFC6570(t *testing.T) {
	eventType, _ := parseCatalog(t, `eventTypes: {a.b: {schema: {properties: {url: {format: uri-template}}}}}`).GetEventType("a.b")
	for template, isValid := range map[string]bool{
		"https://api.example/u{/id}":                              true,
		"https://api.example/starred{/owner}{/repo}":              true,
		"https://api.example/notifications{?since,all}":           true,
		"https://api.example/compare/{base}...{head}":             true,
		"https://api.example/users/app[bot]/gists{/gist_id}":      true,
		"https://{host}/é/%20/{+path}{#a.b:10}{&list*}{;a%20b}'s": true,
		"":                            true,
		"https://api.example/{id":     false,
		"https://api.example/id}":     false,
		"https://api.example/{a{b}}":  false,
		"https://api.example/{}":      false,
		"https://api.example/{a:0}":   false,
		"https://api.example/a b/100": false,
		"https://api.example/100%":    false,
	} {
		testutil.AssertEqual(t, template, eventType.ValidateData(fmt.Appendf(nil, `{"url":%q}`, template)) == nil, isValid)
	}
}
