// Package console serves the operator's console and the customer portal. Both use the same pages; the caller's role determines their content.
package console

import (
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/tidings/tidings/internal/platform/responsememory"
	"github.com/tidings/tidings/internal/service"
)

// maxFormBytes is large enough for a destination's certificates, headers and filter.
const maxFormBytes = 512 << 10

// A Console is an HTTP handler. The public URL's path prefix must already be stripped from its requests.
type Console struct {
	service          *service.Service
	brand            brand
	publicURL        *url.URL
	assets           map[string]asset
	templateLoaders  map[string]func() *template.Template // by page name
	loadAPIReference func() (apiReference, error)
	csrfProtection   *http.CrossOriginProtection
	signInLimiter    signInLimiter
	mux              *http.ServeMux
}

// New returns a Console. It calls getOpenAPIDocument when the API reference is first requested.
func New(s *service.Service, settings Settings, getOpenAPIDocument func() []byte) (*Console, error) {
	c := &Console{
		service:          s,
		loadAPIReference: sync.OnceValues(func() (apiReference, error) { return parseAPIReference(getOpenAPIDocument()) }),
		csrfProtection:   http.NewCrossOriginProtection(),
		mux:              http.NewServeMux(),
	}
	var err error
	if c.brand, err = settings.loadBrand(); err != nil {
		return nil, err
	}
	if err := c.setPublicURL(s.PublicURL); err != nil {
		return nil, fmt.Errorf("--public-url: %w", err)
	}
	c.assets, c.templateLoaders = loadAssets(c.brand), c.newTemplateLoaders()
	c.mux.HandleFunc(assetPattern, c.serveAsset)
	for _, route := range routes {
		c.mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			rc := &requestContext{Console: c, w: w, r: r}
			if err := rc.serveRoute(route); err != nil {
				rc.renderErrorPage(err)
			}
		})
	}
	return c, nil
}

func (c *Console) setPublicURL(rawURL string) (err error) {
	if c.publicURL, err = url.Parse(strings.TrimRight(rawURL, "/")); err != nil {
		return err
	}
	if err := c.checkPublicPath(); err != nil {
		return err
	}
	// For older browsers the CSRF check compares Origin with Host, which a reverse proxy may have rewritten.
	return c.csrfProtection.AddTrustedOrigin(c.publicURL.Scheme + "://" + c.publicURL.Host)
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", buildContentSecurityPolicy(nil))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	w, r, releaseResponseMemory := responsememory.TrackResponse(w, r)
	defer releaseResponseMemory()
	c.mux.ServeHTTP(w, r)
}

// buildContentSecurityPolicy forbids inline scripts and styles, cross-origin resources, and framing except by frameAncestors.
func buildContentSecurityPolicy(frameAncestors []string) string {
	if len(frameAncestors) == 0 {
		frameAncestors = []string{"'none'"}
	}
	return "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors " + strings.Join(frameAncestors, " ")
}
