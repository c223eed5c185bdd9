package store

import (
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

func encodeCapabilities(capabilities []domain.Capability) string {
	var text strings.Builder
	for _, capability := range capabilities {
		text.WriteString(string(capability) + "\n")
	}
	return text.String()
}

func decodeCapabilities(text string) (capabilities []domain.Capability) {
	for line := range strings.Lines(text) {
		capabilities = append(capabilities, domain.Capability(strings.TrimSuffix(line, "\n")))
	}
	return capabilities
}

// SetNodeCapabilities records what a registered node can send.
func (tx *Tx) SetNodeCapabilities(node domain.NodeID, capabilities []domain.Capability) {
	tx.bufferWrite(`UPDATE nodes SET capabilities = $2 WHERE id = $1`, node, encodeCapabilities(capabilities))
}

// Requirements are the capabilities that a node needs to send to a destination.
type Requirements struct{ Profile, Kind domain.Capability }

// ListDestinationsRequiring returns the destinations that need any of capabilities. It scans the table, and is only for PostgreSQL.
func (r Reader) ListDestinationsRequiring(capabilities []domain.Capability) (map[Requirements][]domain.DestinationKey, error) {
	destinations := map[Requirements][]domain.DestinationKey{}
	return destinations, r.queryRows(`SELECT id, profile, kind FROM destinations
		WHERE NOT is_deleted AND ARRAY[$2 || profile, $3 || kind] && string_to_array($1, chr(10))`,
		sqldb.Args{encodeCapabilities(capabilities), domain.NewProfileCapability(""), domain.NewKindCapability("")},
		func(row sqldb.Row) error {
			var key domain.DestinationKey
			var profile string
			var kind tidings.Kind
			err := row.Scan(&key, &profile, &kind)
			requirements := Requirements{domain.NewProfileCapability(profile), domain.NewKindCapability(kind)}
			destinations[requirements] = append(destinations[requirements], key)
			return err
		})
}
