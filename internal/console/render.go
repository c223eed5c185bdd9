package console

import (
	"bytes"
	"crypto/rand"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// newTemplateLoaders returns a loader for each page. A page has its own template set, whose "title" and "content" fill the layout.
// Parsing is lazy, to keep it out of the server's startup time.
func (c *Console) newTemplateLoaders() map[string]func() *template.Template {
	loaders := map[string]func() *template.Template{}
	pagePaths, _ := fs.Glob(embeddedFiles, "templates/pages/*.html")
	for _, pagePath := range pagePaths {
		loaders[strings.TrimSuffix(path.Base(pagePath), ".html")] = sync.OnceValue(func() *template.Template {
			return template.Must(template.New("layout.html").Funcs(c.newTemplateFuncs()).ParseFS(embeddedFiles, "templates/*.html", pagePath))
		})
	}
	return loaders
}

func (c *Console) newTemplateFuncs() template.FuncMap {
	return template.FuncMap{
		"buildURL":          c.buildURL,
		"buildResourceURL":  c.buildResourceURL,
		"buildAssetURL":     c.buildAssetURL,
		"getKindDescriptor": c.getKindDescriptor,
		"getPublicURL":      c.publicURL.String,

		"formatAge":          c.formatAge,
		"formatPercentile":   formatPercentile,
		"formatCappedCount":  formatCappedCount,
		"formatFailure":      formatFailure,
		"formatKind":         c.formatKind,
		"formatLabel":        formatLabel,
		"formatMilliseconds": formatMilliseconds,
		"formatNumber":       formatNumber,
		"formatPercent":      formatPercent,
		"formatQuantity":     formatQuantity,
		"formatSentence":     formatSentence,
		"formatSuccessRate":  formatSuccessRate,
		"formatTimestamp":    formatTimestamp,
		"getDisplayName":     getDisplayName,
		"getStatusText":      http.StatusText,
		"truncateText":       truncateText,

		"isReplayable":        isReplayable,
		"formatCount":         formatCount,
		"getReplayBadge":      getReplayBadge,
		"getAdvice":           getAdvice,
		"getDeliveryBadge":    getDeliveryBadge,
		"getHealthBadge":      getHealthBadge,
		"getJobBadge":         getJobBadge,
		"highlightJSON":       highlightJSON,
		"highlightJSONString": func(text string) codeBlock { return highlightJSON([]byte(text)) },
		"newChart":            newChart,

		"generateNonce": rand.Text,
		"joinStrings":   strings.Join,
		"newList":       func(items ...string) []string { return items },
		"quoteRegexp":   regexp.QuoteMeta,
	}
}

// A pageView is the root value of a page's template.
type pageView struct {
	*requestContext
	Data any
}

// renderPage responds with status 200, or with the status of the form's problem if it has one.
func (rc *requestContext) renderPage(pageName string, data any) error {
	status := http.StatusOK
	if rc.Form.problem != nil {
		status = rc.Form.problem.Status
	}
	return rc.renderPageWithStatus(status, pageName, data)
}

func (rc *requestContext) renderPageWithStatus(status int, pageName string, data any) error {
	var html bytes.Buffer
	if err := rc.templateLoaders[pageName]().Execute(&html, pageView{rc, data}); err != nil {
		return err
	}
	// Pages of an operator's session can never be framed, which prevents clickjacking.
	if !rc.IsOperator() {
		rc.w.Header().Set("Content-Security-Policy", buildContentSecurityPolicy(rc.brand.frameAncestors))
	}
	rc.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	rc.w.Header().Set("Content-Length", strconv.Itoa(html.Len()))
	rc.w.WriteHeader(status)
	_, _ = html.WriteTo(rc.w) // fails only if the client has disconnected
	return nil
}
