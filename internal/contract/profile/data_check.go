package profile

import (
	"fmt"
	"slices"

	"github.com/tidings/tidings/internal/platform/rawjson"
)

// CanRejectData reports whether CheckData returns an error for any event.
func (p *Profile) CanRejectData() bool { return p.CanLoseData() || p.isMarkDataDependent }

// CheckData returns an error if the profile would drop part of a new event's data, or if a receiver would classify the
// event as a test because of its data.
func (p *Profile) CheckData(e Event) *DataLossError {
	if loss := p.FindDataLoss(e); loss != nil {
		return loss
	}
	if !p.isMarkDataDependent || e.IsServerGenerated || !p.reproducesTestMark(e) {
		return nil
	}
	return &DataLossError{p.findMarkDataPath(), fmt.Sprintf(
		"reproduces the test mark of profile %s, so a receiver would classify the event as a test: rename the member, or change its value", p.Name)}
}

// isFieldDataDependent reports whether the data determines the top-level field of the public event that is named like mark.
func (p *Profile) isFieldDataDependent(mark Member) bool {
	if i := p.Event.findMemberIndex(mark.Name); i >= 0 {
		return p.Event.Members[i].Value.usesVariable(VarData)
	}
	return p.dataMapping.spreadObject == p.Event
}

// reproducesTestMark reports whether a body that is the data alone, or the public event, has every field of the test mark.
func (p *Profile) reproducesTestMark(e Event) bool {
	isMissingFromData := func(mark Member) bool { return !hasScalarMember(e.Data, mark) }
	isMissingFromEvent := func(mark Member) bool {
		if i := p.Event.findMemberIndex(mark.Name); i >= 0 {
			rc := renderContext{Event: e, profile: p}
			return !isEqualScalar(rc.appendJSON(nil, p.Event.Members[i].Value), mark.Value.JSON)
		}
		return p.dataMapping.spreadObject != p.Event || isMissingFromData(mark)
	}
	return p.HasDataBody() && !slices.ContainsFunc(p.Test.Mark, isMissingFromData) || !slices.ContainsFunc(p.Test.Mark, isMissingFromEvent)
}

func hasScalarMember(data []byte, expected Member) (isFound bool) {
	if rawjson.IsArray(data) {
		return false
	}
	_ = rawjson.VisitMembers(data, func(member rawjson.Member) { // data is valid
		isFound = isFound || string(member.Name) == expected.Name && isEqualScalar(member.Value, expected.Value.JSON)
	})
	return isFound
}

// findMarkDataPath returns the path in the data of the first member that supplies a field of the test mark.
func (p *Profile) findMarkDataPath() Path {
	mark := p.Test.Mark[max(0, slices.IndexFunc(p.Test.Mark, p.isFieldDataDependent))]
	if i := p.Event.findMemberIndex(mark.Name); i >= 0 {
		for _, part := range p.Event.Members[i].Value.Text {
			if part.Var == VarData {
				return part.Field
			}
		}
	}
	return Path{mark.Name}
}
