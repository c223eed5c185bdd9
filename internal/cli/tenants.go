package cli

import (
	"errors"
	"maps"
	"strconv"

	"github.com/tidings/tidings"
)

type tenantsCommand struct {
	sessionFlags
	List       tenantsList       `cmd:"" default:"withargs" help:"List tenants."`
	Show       tenantsShow       `cmd:"" help:"Show a tenant."`
	Set        tenantsSet        `cmd:"" help:"Create or update a tenant."`
	Delete     tenantsDelete     `cmd:"" help:"Delete a tenant and all of its data."`
	PortalLink tenantsPortalLink `cmd:"" help:"Create a single-use sign-in link to the tenant's portal."`
}

var tenantTable = tableFormat[tidings.Tenant]{"NAME DISPLAY-NAME PROFILE KINDS MAX-DESTINATIONS CREATED", func(t tidings.Tenant) []string {
	return []string{t.Name, t.DisplayName, t.Profile, joinNonEmpty(t.AllowedKinds...), strconv.Itoa(t.MaxDestinations), formatTime(t.CreatedAt)}
}}

type tenantsList struct {
	listFlags
	Prefix string `placeholder:"TEXT" help:"Filter by name prefix."`
	Search string `placeholder:"TEXT" help:"Filter by text in the name, alias, display name or a metadata value."`
}

func (c *tenantsList) Run(s *session) error {
	if s.tenant != "" {
		return newExitError(exitUsage, "tenants list does not accept --tenant: use --prefix, or tenants show")
	}
	return tenantTable.printList(s, c.listFlags, s.client.Tenants(s.ctx, tidings.TenantQuery{Paging: c.getPaging(), Prefix: c.Prefix, Search: c.Search}))
}

type tenantsShow struct{ tenantArgument }

func (c *tenantsShow) Run(s *session) error {
	name, err := c.resolveTenantName(s)
	if err != nil {
		return err
	}
	return s.printResult(s.client.Tenant(s.ctx, name))
}

type tenantsSet struct {
	tenantArgument
	ifMatchFlag
	DisplayName            *string           `placeholder:"TEXT" help:"The name shown in the console and the portal."`
	Alias                  *string           `placeholder:"NAME" help:"A second unique name: the uid in the Svix API."`
	Metadata               map[string]string `mapsep:"none" placeholder:"KEY=VALUE" help:"Set a metadata entry, or remove it with KEY=. Repeatable."`
	AlertEmails            []string          `placeholder:"ADDRESS" help:"Addresses that receive the tenant's account alerts; or none."`
	Profile                *string           `placeholder:"NAME" help:"The profile of the tenant's feed and events, and the default for its new destinations."`
	AllowedKinds           []tidings.Kind    `placeholder:"KIND" help:"Allowed destination kinds: any of ${destinationKinds}; or none. Existing destinations of other kinds are disabled."`
	MaxDestinations        *int              `placeholder:"N" help:"Maximum number of destinations."`
	DefaultMaxDestinations bool              `help:"Make the maximum number of destinations follow the server's default again."`
	RateLimit              *float64          `placeholder:"N" help:"Maximum attempts per second to each destination that has no rate limit of its own; 0 for none."`
}

func (c *tenantsSet) Run(s *session) error {
	name, err := c.resolveTenantName(s)
	if err != nil {
		return err
	}
	change := tidings.TenantChange{Profile: c.Profile, MaxDestinations: c.MaxDestinations, RateLimit: c.RateLimit, DisplayName: c.DisplayName, Alias: c.Alias,
		DefaultMaxDestinations: c.DefaultMaxDestinations, AllowedKinds: parseListFlag(c.AllowedKinds), AlertEmails: parseListFlag(c.AlertEmails)}
	if len(c.Metadata) > 0 {
		current, err := s.client.Tenant(s.ctx, name)
		if problem, ok := errors.AsType[*tidings.Problem](err); err != nil && (!ok || problem.Code != tidings.CodeNotFound) {
			return err
		}
		change.Metadata = mergeMetadata(current.Metadata, c.Metadata)
	}
	return s.printResult(s.client.SetTenant(c.addPrecondition(s.ctx), name, change))
}

// parseListFlag returns nil if the flag is absent, and an empty list for the value none.
func parseListFlag[T ~string](values []T) *[]T {
	switch joinNonEmpty(values...) {
	case "":
		return nil
	case "none":
		return &[]T{}
	default:
		return &values
	}
}

// mergeMetadata returns current with the entries of changes, of which an empty value removes its key. It returns nil if changes is empty.
func mergeMetadata(current, changes map[string]string) *map[string]string {
	if len(changes) == 0 {
		return nil
	}
	merged := map[string]string{}
	maps.Copy(merged, current)
	for key, value := range changes {
		merged[key] = value
		if value == "" {
			delete(merged, key)
		}
	}
	return &merged
}

type tenantsDelete struct {
	tenantArgument
	Yes bool `help:"Confirm the deletion, which is irreversible."`
}

func (c *tenantsDelete) Run(s *session) error {
	name, err := c.resolveTenantName(s)
	if err != nil {
		return err
	}
	if !c.Yes {
		return newExitError(exitUsage, "this permanently deletes every event and destination of tenant %s: add --yes", name)
	}
	return s.printConfirmation("deleted tenant "+name, s.client.DeleteTenant(s.ctx, name))
}

type tenantsPortalLink struct {
	tenantArgument
	ReadOnly bool `help:"The customer can change nothing, and sees no secret."`
}

func (c *tenantsPortalLink) Run(s *session) error {
	name, err := c.resolveTenantName(s)
	if err != nil {
		return err
	}
	if c.ReadOnly {
		return s.printResult(s.client.For(name).CreateReadOnlyPortalLink(s.ctx))
	}
	return s.printResult(s.client.For(name).CreatePortalLink(s.ctx))
}
