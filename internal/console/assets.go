package console

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
)

//go:embed assets templates
var embeddedFiles embed.FS

// An asset's URL includes a hash of its content, so that browsers can cache it indefinitely.
type asset struct {
	contentType string
	content     []byte
	version     string
}

func newAsset(contentType string, content []byte) asset {
	digest := sha256.Sum256(content)
	return asset{contentType, content, hex.EncodeToString(digest[:6])}
}

// concatFiles returns the contents of the embedded files that match pattern, in name order.
func concatFiles(pattern string) (content []byte) {
	names, _ := fs.Glob(embeddedFiles, pattern) // neither call can fail on embedded files
	for _, name := range names {
		fileContent, _ := embeddedFiles.ReadFile(name)
		content = append(content, fileContent...)
	}
	return content
}

func loadAssets(b brand) map[string]asset {
	if b.logo.content == nil {
		svg := strings.NewReplacer(defaultColor, b.color, "#fff", b.textColor).Replace(string(concatFiles("assets/logo.svg")))
		b.logo = newAsset("image/svg+xml", []byte(svg))
	}
	stylesheet := fmt.Appendf(concatFiles("assets/*.css"), ":root{--brand:%s;--on-brand:%s}\n", b.color, b.textColor)
	return map[string]asset{
		"console.css": newAsset("text/css; charset=utf-8", stylesheet),
		"console.js":  newAsset("text/javascript; charset=utf-8", concatFiles("assets/*.js")),
		"logo":        b.logo,
	}
}

func (c *Console) buildAssetURL(name string) string {
	return c.buildURL("/assets/"+name, "v", c.assets[name].version)
}

func (c *Console) serveAsset(w http.ResponseWriter, r *http.Request) {
	asset, ok := c.assets[r.PathValue("name")]
	if !ok {
		http.NotFound(w, r)
		return
	}
	// An SVG that is opened directly must not run scripts, but can use its inline styles.
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; sandbox")
	w.Header().Set("Content-Type", asset.contentType)
	if r.URL.Query().Get("v") == asset.version {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	_, _ = w.Write(asset.content) // fails only if the client has disconnected
}
