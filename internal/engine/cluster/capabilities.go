package cluster

import (
	"slices"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// assignRestrictedDestinations selects an owner for each destination that only some of members can send to.
// It reads nothing while all members have the same capabilities.
func assignRestrictedDestinations(reader store.Reader, members []store.Node) (map[domain.DestinationKey]domain.NodeID, error) {
	partial := listPartialCapabilities(members)
	if len(partial) == 0 {
		return nil, nil
	}
	destinations, err := reader.ListDestinationsRequiring(partial)
	owners := map[domain.DestinationKey]domain.NodeID{}
	for requirements, keys := range destinations {
		var capableMembers []domain.NodeID
		for _, member := range members {
			if slices.Contains(member.Capabilities, requirements.Profile) && slices.Contains(member.Capabilities, requirements.Kind) {
				capableMembers = append(capableMembers, member.ID)
			}
		}
		if len(capableMembers) == 0 {
			continue // the default owner logs that its deliveries wait
		}
		for _, key := range keys {
			owners[key] = domain.SelectOwner(capableMembers, int64(key))
		}
	}
	return owners, err
}

// listPartialCapabilities returns the capabilities that some members have and others lack.
func listPartialCapabilities(members []store.Node) (partial []domain.Capability) {
	memberCounts := map[domain.Capability]int{}
	for _, member := range members {
		for _, capability := range member.Capabilities {
			memberCounts[capability]++
		}
	}
	for capability, memberCount := range memberCounts {
		if memberCount < len(members) {
			partial = append(partial, capability)
		}
	}
	return partial
}
