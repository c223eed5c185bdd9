package condition

import (
	"slices"

	"github.com/tidings/tidings/internal/platform/rawjson"
)

// ParseObject returns the members of data, which is a validated JSON object or empty. Empty data has no members.
func ParseObject(data []byte) rawjson.Object {
	members, _ := rawjson.ParseObject(data) // fails only for empty data
	return members
}

// mergeMembers returns data with the members of each override replacing or appended to its own, in argument order.
// Names and values keep their bytes. If the overrides have no members, data is returned unchanged.
func mergeMembers(data []byte, overrides ...rawjson.Object) []byte {
	overrideMembers := slices.Concat(overrides...)
	if len(overrideMembers) == 0 {
		return data
	}
	members := ParseObject(data)
	indexByName := make(map[string]int, len(members))
	for i, member := range members {
		indexByName[string(member.Name)] = i
	}
	for _, member := range overrideMembers {
		if i, ok := indexByName[string(member.Name)]; ok {
			members[i].Value = member.Value
			continue
		}
		indexByName[string(member.Name)] = len(members)
		members = append(members, member)
	}
	const extraCapacity = 64
	merged := append(make([]byte, 0, len(data)+extraCapacity), '{')
	for _, member := range members {
		merged = append(append(merged, member.RawName...), ':')
		merged = append(append(merged, member.Value...), ',')
	}
	merged[len(merged)-1] = '}'
	return merged
}
