package console

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// buildURL returns the URL of path under the public prefix. In queryPairs, names and values alternate; empty values are omitted.
func (c *Console) buildURL(path string, queryPairs ...string) string {
	return c.publicURL.EscapedPath() + path + encodeQuery(url.Values{}, queryPairs)
}

// encodeQuery sets queryPairs in query and removes empty values. The result is empty or starts with "?".
func encodeQuery(query url.Values, queryPairs []string) string {
	for pair := range slices.Chunk(queryPairs, 2) {
		query.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(query, func(name string, _ []string) bool { return query.Get(name) == "" })
	if len(query) == 0 {
		return ""
	}
	return "?" + query.Encode()
}

// buildResourceURL returns /collection/id, or /collection/id/action, scoped to tenant.
func (c *Console) buildResourceURL(collection, id, tenant string, action ...string) string {
	return c.buildURL(strings.Join(append([]string{"", collection, url.PathEscape(id)}, action...), "/"), "tenant", tenant)
}

// BuildScopedURL is buildURL with the request's tenant added to the query.
func (rc *requestContext) BuildScopedURL(path string, queryPairs ...string) string {
	return rc.buildURL(path, append([]string{"tenant", rc.GetTenant()}, queryPairs...)...)
}

// BuildCurrentURL returns the request's URL with its tenant and queryPairs applied, and without its notice.
func (rc *requestContext) BuildCurrentURL(queryPairs ...string) string {
	query := rc.r.URL.Query()
	query.Del(noticeParameter)
	query.Set("tenant", cmp.Or(rc.GetTenant(), rc.getPageTenant()))
	return rc.buildURL(rc.r.URL.EscapedPath()) + encodeQuery(query, queryPairs)
}

func (rc *requestContext) BuildUnfilteredURL() string {
	return rc.BuildScopedURL(rc.r.URL.EscapedPath(), "live", rc.Form.GetValue("live"))
}

// sanitizeRedirectTarget returns "/" unless target is a path within the console, which prevents an open redirect.
func sanitizeRedirectTarget(target string) string {
	parsed, err := url.Parse(target)
	// The decoded path is checked too, because RequestURI turns /%2Fhost into //host if the path has a character that needs escaping.
	if err != nil || !strings.HasPrefix(target, "/") || strings.HasPrefix(target, "//") || strings.HasPrefix(parsed.Path, "//") ||
		strings.Contains(target, `\`) || strings.Contains(parsed.Path, "/.") {
		return "/"
	}
	return parsed.RequestURI()
}
