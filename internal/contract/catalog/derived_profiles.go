package catalog

// ListDerivedProfiles returns baseName, and the names of the profiles that extend it directly or indirectly.
func (c *Catalog) ListDerivedProfiles(baseName string) (names []string) {
	for _, candidate := range c.ListProfiles() {
		for ancestor, exists := candidate, true; exists; ancestor, exists = c.GetProfile(ancestor.Extends) {
			if ancestor.Name == baseName {
				names = append(names, candidate.Name)
				break
			}
		}
	}
	return names
}
