package svixid

// The prefixes of the ids that are tenant names and destination ids.
const (
	ApplicationPrefix = "app_"
	EndpointPrefix    = "ep_"
)

// IsEndpointID reports whether id is that of a destination which was created by Svix, or through /api/v1.
func IsEndpointID(id string) bool {
	_, isValid := ParseID(EndpointPrefix, id)
	return isValid
}
