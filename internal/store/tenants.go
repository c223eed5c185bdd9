package store

import (
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// UseServerLimit is the MaxDestinations of a tenant that has no limit of its own.
const UseServerLimit = -1

// NoTenant is the key of a tenant that does not exist. Unlike domain.AllTenants, it matches no row.
const NoTenant domain.TenantKey = -1

// A Tenant is a stored tenant or, if Key is NoTenant, the defaults with which it would be created.
type Tenant struct {
	tidings.Tenant
	Key           domain.TenantKey
	PrunedThrough domain.Seq
}

func (s *Store) newTenant(name string) Tenant {
	return Tenant{Key: NoTenant, Name: name, Profile: s.config.DefaultProfile,
		AllowedKinds: slices.Clone(s.config.DefaultKinds), MaxDestinations: UseServerLimit}
}

// GetTenantDefaults returns the settings of a new tenant.
func (s *Store) GetTenantDefaults() tidings.Tenant { return s.newTenant("").Tenant }

const selectTenants = `SELECT id, name, profile, allowed_kinds, max_destinations, pruned_through_seq, created_at, updated_at, alias, details
	FROM tenants WHERE NOT is_deleted`

// tenantDetails is the stored form of the fields that no query filters on.
type tenantDetails struct {
	DisplayName string            `json:"displayName,omitzero"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	AlertEmails []string          `json:"alertEmails,omitempty"`
	RateLimit   float64           `json:"rateLimit,omitzero"`
}

func scanTenant(row sqldb.Row) (t Tenant, err error) {
	var kinds, encodedDetails string
	err = row.Scan(&t.Key, &t.Name, &t.Profile, &kinds, &t.MaxDestinations, &t.PrunedThrough, &t.CreatedAt, &t.UpdatedAt, &t.Alias, &encodedDetails)
	if err != nil {
		return t, err
	}
	var details tenantDetails
	err = json.Unmarshal([]byte(encodedDetails), &details)
	t.DisplayName, t.Metadata, t.AlertEmails, t.RateLimit = details.DisplayName, details.Metadata, details.AlertEmails, details.RateLimit
	for kind := range strings.FieldsSeq(kinds) {
		t.AllowedKinds = append(t.AllowedKinds, tidings.Kind(kind))
	}
	return t, err
}

// GetTenant returns a tenant, which need not exist. The name "" gives the key domain.AllTenants.
func (r Reader) GetTenant(name string) (Tenant, error) {
	if name == "" {
		return Tenant{Key: domain.AllTenants}, nil
	}
	tenant, err := requireOneRow(r, "tenant", selectTenants+` AND name = $1`, sqldb.Args{name}, scanTenant)
	if IsNotFound(err) {
		return r.store.newTenant(name), nil
	}
	return tenant, err
}

var likeEscaper = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

// ListTenants lists by name the tenants that match the Prefix and Search of query.
func (r Reader) ListTenants(query tidings.TenantQuery, afterName string, limit int) ([]Tenant, error) {
	pattern := "%" + likeEscaper.Replace(strings.ToLower(query.Search)) + "%"
	// Names are ASCII, so every name with the prefix is below this upper bound.
	return collectRows(r, selectTenants+` AND name >= $1 AND name < $2 AND name > $3
		AND (lower(name) LIKE $4 ESCAPE '!' OR search_text LIKE $4 ESCAPE '!') ORDER BY name LIMIT $5`,
		sqldb.Args{max(query.Prefix, afterName), query.Prefix + "\x7f", afterName, pattern, limit}, scanTenant)
}

// EnsureTenant returns a locked tenant, and creates it if it does not exist.
// It returns a *DeletedTenantError if the tenant was deleted.
func (tx *Tx) EnsureTenant(name string) (Tenant, error) {
	tenant, err := tx.GetTenant(name)
	if err != nil || tenant.Key != NoTenant {
		return tenant, err
	}
	deletedNames, err := tx.ListDeletedTenants([]string{name})
	if err != nil {
		return Tenant{}, err
	}
	if len(deletedNames) > 0 {
		return Tenant{}, &DeletedTenantError{name}
	}
	tx.SaveTenant(&tenant)
	return tenant, nil
}

// InsertDefaultTenant creates a locked tenant that does not exist and was not deleted, with the default settings.
func (tx *Tx) InsertDefaultTenant(name string, key domain.TenantKey) {
	tenant := tx.store.newTenant(name)
	tenant.Key = key
	tx.SaveTenant(&tenant)
}

// SaveTenant creates or updates a locked tenant. A new tenant inherits the erasures of a deleted tenant with its name.
func (tx *Tx) SaveTenant(t *Tenant) {
	if t.Key == NoTenant {
		t.Key = domain.NewKey[domain.TenantKey]()
		tx.replaceTombstone(t.Name, t.Key)
	}
	t.UpdatedAt = tx.store.GetTime().Truncate(time.Millisecond)
	if t.CreatedAt.IsZero() {
		t.CreatedAt = t.UpdatedAt
	}
	details, _ := json.Marshal(tenantDetails{t.DisplayName, t.Metadata, t.AlertEmails, t.RateLimit}) // cannot fail: the strings are valid UTF-8
	searchText := strings.ToLower(strings.Join(slices.AppendSeq([]string{t.Alias, t.DisplayName}, maps.Values(t.Metadata)), "\n"))
	var kinds strings.Builder
	for _, kind := range t.AllowedKinds {
		kinds.WriteString(string(kind) + " ")
	}
	tx.store.routingEpoch.Add(1) // routing depends on the profile
	tx.bufferWrite(`INSERT INTO tenants (id, name, version, profile, allowed_kinds, max_destinations, created_at, updated_at, alias, details, search_text)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT (id) DO UPDATE SET
		version = excluded.version, profile = excluded.profile, allowed_kinds = excluded.allowed_kinds, max_destinations = excluded.max_destinations,
		updated_at = excluded.updated_at, alias = excluded.alias, details = excluded.details, search_text = excluded.search_text`,
		t.Key, t.Name, domain.NewKey[domain.Version](), t.Profile, kinds.String(), t.MaxDestinations, t.CreatedAt,
		t.UpdatedAt, t.Alias, string(details), searchText)
}

// DeleteTenant marks a locked tenant as deleted. PurgeTenant then removes its data, except its tombstone and its erasures.
func (tx *Tx) DeleteTenant(t Tenant) error {
	tx.bufferWrite(`UPDATE tenants SET is_deleted = TRUE WHERE id = $1`, t.Key)
	tx.insertTombstone(t)
	tx.deleteAlertEmails(t.Name)
	tx.invalidateRoutingTable(t.Key)
	tx.bufferWrite(`DELETE FROM keys WHERE tenant_name = $1`, t.Name)
	tx.bufferWrite(`DELETE FROM replay_deliveries WHERE replay_id IN (SELECT public_id FROM replays WHERE tenant_id = $1)`, t.Key)
	tx.bufferWrite(`DELETE FROM replays WHERE tenant_id = $1`, t.Key)
	destinations, err := tx.listDestinationKeys(t.Key)
	tx.changes.Destinations = append(tx.changes.Destinations, destinations...)
	return err
}

// ListProfilesInUse returns the profile names of all tenants and destinations.
func (r Reader) ListProfilesInUse() ([]string, error) {
	return collectRows(r, `SELECT profile FROM tenants WHERE NOT is_deleted UNION SELECT x.profile FROM tenants t CROSS JOIN destinations x
		WHERE NOT t.is_deleted AND x.tenant_id = t.id AND x.is_deleted = FALSE`, nil, scanValue[string])
}
