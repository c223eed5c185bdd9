package profile

import (
	"fmt"
	"slices"

	"github.com/tidings/tidings/internal/platform/rawjson"
)

// The members that AppendPublicEvent adds to a stored event whose data the profile cannot represent.
const (
	// completeDataFieldName holds all of the data, if the profile spreads it.
	completeDataFieldName = "tidingsData"
	// omittedDataFieldName is true if the profile selects fields. The others are not shown, because they may be private.
	omittedDataFieldName = "tidingsDataOmitted"
)

// omitAllName, in Profile.Omit, matches every member.
const omitAllName = "*"

// serverMemberNames are the members that the server adds to an alert's data. A profile that selects fields need not send them.
var serverMemberNames = []string{"labels", "annotations", "expired"}

// A DataLossError means that a profile cannot represent all of an event's data.
type DataLossError struct {
	Member Path // relative to the data; empty for the data itself
	Reason string
}

func (e *DataLossError) Error() string {
	return append(Path{string(VarData)}, e.Member...).String() + ": " + e.Reason
}

// A dataMapping describes how the public event contains the data.
type dataMapping struct {
	// isComplete is set if a field contains all of the data.
	isComplete bool
	// spreadObject is the object into which the data is spread, or nil.
	spreadObject *Template
	// mappedPaths are the members of the data that are sent individually, or listed in Profile.Omit.
	mappedPaths []Path
}

func (p *Profile) resolveDataMapping() {
	p.dataMapping = dataMapping{mappedPaths: slices.Clone(p.Omit)}
	p.dataMapping.addTemplate(p.Event)
	for _, h := range p.Headers {
		p.dataMapping.addText(h.Value)
	}
}

func (m *dataMapping) addTemplate(t *Template) {
	m.addText(t.Text)
	for _, item := range t.Items {
		m.addTemplate(item)
	}
	for _, member := range t.Members {
		if member.IsSpread {
			m.spreadObject = t
		} else {
			m.addTemplate(member.Value)
		}
	}
}

func (m *dataMapping) addText(text Text) {
	for _, part := range text {
		if part.Var == VarData && part.Field == nil {
			m.isComplete = true
		} else if part.Var == VarData {
			m.mappedPaths = append(m.mappedPaths, part.Field)
		}
	}
}

// CanLoseData reports whether FindDataLoss returns an error for any event.
func (p *Profile) CanLoseData() bool { return !p.dataMapping.isComplete }

// FindDataLoss returns the first part of e.Data that the profile would drop, or nil. A member that equals the profile's
// field of the same name is not dropped.
func (p *Profile) FindDataLoss(e Event) *DataLossError {
	if !p.CanLoseData() || e.IsServerGenerated {
		return nil
	}
	rc := renderContext{Event: e, profile: p}
	switch {
	case !rawjson.IsArray(e.Data):
		return rc.findDroppedMember(nil, e.Data)
	case !p.Event.isSpreadOnly():
		return &DataLossError{Reason: fmt.Sprintf(`is an array, but profile %s puts the members of the data beside its own fields: use an object, such as {"items": […]}`, p.Name)}
	case len(e.Novelty) > 0:
		return &DataLossError{Reason: fmt.Sprintf(`is an array, to which profile %s cannot add novelty: use an object, such as {"items": […]}`, p.Name)}
	}
	return nil
}

// findDroppedMember checks the members of object, which is at parentPath in the data.
func (rc *renderContext) findDroppedMember(parentPath Path, object []byte) (loss *DataLossError) {
	_ = rawjson.VisitMembers(object, func(member rawjson.Member) { // object is valid
		if loss == nil && (parentPath != nil || !rc.isMemberInEvent(member)) {
			loss = rc.findUnmappedValue(append(slices.Clip(parentPath), string(member.Name)), member.Value)
		}
	})
	return loss
}

// isMemberInEvent reports whether a top-level member of the data is spread, or equals the profile's field of that name.
func (rc *renderContext) isMemberInEvent(member rawjson.Member) bool {
	p := rc.profile
	object := p.getDataObject()
	if i := slices.IndexFunc(object.Members, func(m Member) bool { return !m.IsSpread && m.Name == string(member.Name) }); i >= 0 {
		return isEqualScalar(rc.appendJSON(nil, object.Members[i].Value), string(member.Value))
	}
	isReplacedByNovelty := object == p.Event && len(rc.Event.Novelty) > 0 && string(member.Name) == noveltyFieldName
	return p.dataMapping.spreadObject != nil && !isReplacedByNovelty
}

// getDataObject returns the object whose fields share a namespace with the members of the data.
func (p *Profile) getDataObject() *Template {
	if p.dataMapping.spreadObject != nil {
		return p.dataMapping.spreadObject
	}
	return p.Event
}

// findUnmappedValue returns an error unless the mapped paths cover value, which is at path in the data.
func (rc *renderContext) findUnmappedValue(path Path, value []byte) *DataLossError {
	p, hasMappedDescendant := rc.profile, false
	for _, mapped := range p.dataMapping.mappedPaths {
		if slices.Equal(mapped, path) || len(mapped) == 1 && mapped[0] == omitAllName {
			return nil
		}
		hasMappedDescendant = hasMappedDescendant || len(mapped) > len(path) && slices.Equal(mapped[:len(path)], path)
	}
	switch {
	case hasMappedDescendant && value[0] == '{':
		return rc.findDroppedMember(path, value)
	case hasMappedDescendant && value[0] == 'n':
		return nil // each selected field is null
	case p.dataMapping.spreadObject != nil:
		return &DataLossError{path, fmt.Sprintf("would be replaced by the field of that name in profile %s: rename the member, or nest it", p.Name)}
	case rc.Event.MayHaveServerMembers && slices.Contains(serverMemberNames, path[0]):
		return nil
	default:
		return &DataLossError{path, fmt.Sprintf("would be dropped, because profile %s does not send it: remove the member, or list it under the profile's omit", p.Name)}
	}
}

// appendDataLossField adds a last member to publicEvent that shows a reader that the profile cannot represent data.
func (p *Profile) appendDataLossField(publicEvent, data []byte) []byte {
	publicEvent = publicEvent[:len(publicEvent)-1]
	if publicEvent[len(publicEvent)-1] != '{' {
		publicEvent = append(publicEvent, ',')
	}
	if p.dataMapping.spreadObject == nil {
		return append(publicEvent, `"`+omittedDataFieldName+`":true}`...)
	}
	return append(append(append(publicEvent, `"`+completeDataFieldName+`":`...), data...), '}')
}
