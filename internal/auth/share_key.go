package auth

// GetShareKey returns the key to which the caller's use of a shared resource is charged. All keys and sessions of a tenant have the same.
// An operator's key has a separate one for each tenant that it acts on, so that a tenant cannot lock the operator out.
func (c Caller) GetShareKey() string {
	if c.BoundTenant != "" {
		return c.BoundTenant
	}
	return c.ID + " " + c.Tenant // a tenant name has no space
}
