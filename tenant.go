package tidings

import "time"

// OperatorTenant is the reserved tenant whose destinations receive every tenant's account alerts.
const OperatorTenant = "tidings"

// A Tenant is one customer of the operator.
type Tenant struct {
	Name                   string            `json:"name"`
	Alias                  string            `json:"alias,omitzero"`
	DisplayName            string            `json:"displayName,omitzero"`
	Metadata               map[string]string `json:"metadata,omitempty"`
	AlertEmails            []string          `json:"alertEmails,omitempty"`
	Profile                string            `json:"profile"`
	AllowedKinds           []Kind            `json:"allowedKinds"`
	MaxDestinations        int               `json:"maxDestinations"`
	DefaultMaxDestinations bool              `json:"defaultMaxDestinations,omitzero" doc:"True if maxDestinations follows the server's default."`
	RateLimit              float64           `json:"rateLimit,omitzero"`
	CreatedAt              time.Time         `json:"createdAt,omitzero"`
	UpdatedAt              time.Time         `json:"updatedAt,omitzero"`
	ETag                   string            `json:"etag,omitzero" doc:"Changes with the settings. Send it in If-Match to update only this revision."`
}

// A TenantChange updates the fields that are not nil. An empty value clears a field.
type TenantChange struct {
	Alias                  *string            `json:"alias,omitzero" doc:"A second unique name, which can change. The Svix API calls it uid."`
	DisplayName            *string            `json:"displayName,omitzero" doc:"Shown in the console and the portal."`
	Metadata               *map[string]string `json:"metadata,omitzero" doc:"Your own keys and values, up to 4,096 bytes. Replaces all of them."`
	AlertEmails            *[]string          `json:"alertEmails,omitzero" doc:"Up to 10 addresses that receive the tenant's account alerts."`
	Profile                *string            `json:"profile,omitzero" doc:"The profile used for the tenant's API reads and new destinations."`
	AllowedKinds           *[]Kind            `json:"allowedKinds,omitzero" doc:"Removing a kind disables the tenant's destinations of that kind."`
	MaxDestinations        *int               `json:"maxDestinations,omitzero"`
	DefaultMaxDestinations bool               `json:"defaultMaxDestinations,omitzero" doc:"Make maxDestinations follow the server's default again."`
	RateLimit              *float64           `json:"rateLimit,omitzero" doc:"Maximum number of attempts per second to each destination that has no rateLimit of its own."`
}

// A TenantQuery selects tenants, ordered by name.
type TenantQuery struct {
	Paging
	Prefix string `json:"prefix,omitzero"`
	Search string `json:"q,omitzero" doc:"Text in the name, alias, display name or a metadata value, in any case."`
}
