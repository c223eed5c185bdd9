package console

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The paths that are neither console routes nor in the OpenAPI document.
var (
	operationalPaths = []string{"/healthz", "/readyz", "/metrics", "/openapi.json"}
	svixPaths        = []string{"/api/v1/app/{app}", "/api/v1/auth", "/api/v1/event-type", "/api/v1/health"}
)

// checkPublicPath rejects a public path with which one of the server's own paths starts.
// For such a request, the server cannot tell whether a reverse proxy has already stripped the public path.
func (c *Console) checkPublicPath() error {
	if c.publicURL.Path == "" {
		return nil
	}
	reference, err := c.loadAPIReference()
	if err != nil {
		return err
	}
	for _, pattern := range slices.Concat(ListRoutePatterns(), slices.Sorted(maps.Keys(reference.Paths)), operationalPaths, svixPaths) {
		_, relativePath, _ := strings.Cut(pattern, "/")
		if path := "/" + relativePath; matchPathPrefix(path, c.publicURL.Path) {
			return fmt.Errorf("the path %s is ambiguous with the server's own path %s: use another, such as /webhooks", c.publicURL.Path, path)
		}
	}
	return nil
}

// matchPathPrefix reports whether a path that matches pattern can start with the segments of prefix.
func matchPathPrefix(pattern, prefix string) bool {
	patternSegments, segments := strings.Split(pattern, "/"), strings.Split(prefix, "/")
	return len(segments) <= len(patternSegments) &&
		slices.EqualFunc(patternSegments[:len(segments)], segments, func(patternSegment, segment string) bool {
			return patternSegment == segment || (strings.HasPrefix(patternSegment, "{") && patternSegment != "{$}")
		})
}
