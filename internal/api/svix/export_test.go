package svix

// ListRoutePatterns returns the pattern of every route that needs authentication.
func ListRoutePatterns() (patterns []string) {
	for _, route := range new(adapter).listRoutes() {
		patterns = append(patterns, route.Pattern)
	}
	return patterns
}
