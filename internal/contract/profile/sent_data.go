package profile

import (
	"slices"

	"github.com/tidings/tidings/internal/platform/rawjson"
)

// SelectSentData returns e.Data without the members that the profile withholds from receivers.
func (p *Profile) SelectSentData(e Event) []byte {
	isSpread := p.dataMapping.spreadObject != nil
	switch {
	case p.dataMapping.isComplete || e.IsServerGenerated:
		return e.Data
	case isSpread && (len(p.Omit) == 0 || rawjson.IsArray(e.Data)): // what cannot be spread is in completeDataFieldName
		return e.Data
	}
	rc := renderContext{Event: e, profile: p}
	return rc.appendSentMembers(nil, nil, e.Data)
}

// appendSentMembers appends a copy of object, which is at parentPath in the data, that has only its sent members.
func (rc *renderContext) appendSentMembers(dst []byte, parentPath Path, object []byte) []byte {
	sentPaths := rc.profile.dataMapping.mappedPaths[len(rc.profile.Omit):] // resolveDataMapping puts Omit first
	dst = append(dst, '{')
	_ = rawjson.VisitMembers(object, func(member rawjson.Member) { // an array has no members
		path := append(slices.Clip(parentPath), string(member.Name))
		isSent, hasSentDescendant := parentPath == nil && rc.isMemberInEvent(member), false
		for _, sentPath := range sentPaths {
			if len(sentPath) >= len(path) && slices.Equal(sentPath[:len(path)], path) {
				isSent, hasSentDescendant = isSent || len(sentPath) == len(path), true
			}
		}
		if isSent {
			dst = append(append(dst, member.Span...), ',')
		} else if hasSentDescendant && member.Value[0] == '{' {
			dst = append(append(dst, member.RawName...), ':')
			dst = append(rc.appendSentMembers(dst, path, member.Value), ',')
		}
	})
	return appendClosingBracket(dst, '}')
}
