package profile

import (
	"iter"
	"slices"

	"github.com/tidings/tidings/internal/platform/yamltree"
)

const spreadKey = "$spread"

// A Shape selects the field of a Template that is set.
type Shape int

// The shapes of a template.
const (
	ShapeLiteral  Shape = iota // JSON
	ShapeVariable              // Text, a single variable that keeps its JSON type
	ShapeText                  // Text, as a JSON string
	ShapeObject                // Members
	ShapeArray                 // Items
	ShapeLookup                // only in a destination's template
)

// A Template describes a JSON value. Because it is a tree and not text, it always renders valid JSON.
type Template struct {
	Shape   Shape
	JSON    string
	Text    Text
	Members []Member
	Items   []*Template
	lookup  *lookup
}

// A Member is one member of an object or, for $spread, the position at which all members of the event's data are
// inserted.
type Member struct {
	Name     string
	Value    *Template
	IsSpread bool

	encodedName string // Name as a JSON string, followed by a colon
}

func newVariableTemplate(v Var) *Template {
	return &Template{Shape: ShapeVariable, Text: Text{{Var: v}}}
}

// newSpreadTemplate returns {$spread: $data}.
func newSpreadTemplate() *Template {
	return &Template{Shape: ShapeObject, Members: []Member{{IsSpread: true, Value: newVariableTemplate(VarData)}}}
}

func (t *Template) isSpreadOnly() bool { return len(t.Members) == 1 && t.Members[0].IsSpread }

// readBodyTemplate allows $data only as the entire body.
func readBodyTemplate(n *yamltree.Node) *Template {
	if n.Kind == yamltree.String && n.ReadString() == "$"+string(VarData) {
		return newVariableTemplate(VarData)
	}
	return templateScope{variables: bodyVars}.readTemplate(n)
}

// A templateScope is what one kind of template may use.
type templateScope struct {
	variables []Var
	// allowsLookups enables defaults and value maps. A profile has none, so that its schema and its data mapping can be derived.
	allowsLookups bool
}

func (s templateScope) readTemplate(n *yamltree.Node) *Template {
	switch n.Kind {
	case yamltree.Map:
		if s.allowsLookups && isLookup(n) {
			return s.readLookup(n)
		}
		t := &Template{Shape: ShapeObject}
		for _, f := range n.ReadFields() {
			t.Members = append(t.Members, s.readMember(f))
		}
		return t
	case yamltree.List:
		t := &Template{Shape: ShapeArray}
		for _, item := range n.ReadItems() {
			t.Items = append(t.Items, s.readTemplate(item))
		}
		return t
	case yamltree.String:
		return newTextTemplate(n, s.readText(n))
	default:
		return &Template{JSON: string(n.AppendJSON(nil))}
	}
}

func newTextTemplate(n *yamltree.Node, text Text) *Template {
	switch {
	case !slices.ContainsFunc(text, func(part Part) bool { return part.Var != "" }):
		return &Template{JSON: string(yamltree.AppendQuoted(nil, new(renderContext).appendText(nil, text)))}
	case len(text) == 1:
		return &Template{Shape: ShapeVariable, Text: text}
	case text.UsesVariable(VarEvent):
		n.ReportError("$event is an object: it cannot be interpolated into a string")
	}
	return &Template{Shape: ShapeText, Text: text}
}

func (s templateScope) readMember(f yamltree.Field) Member {
	value := s.readTemplate(f.Value)
	if f.Name != spreadKey {
		return Member{Name: f.Name, Value: value, encodedName: string(yamltree.AppendQuoted(nil, f.Name)) + ":"}
	}
	if value.Text.GetSingleVariable() != VarData {
		f.Value.ReportError("only the event's data can be spread: write `$spread: $data`")
	}
	return Member{IsSpread: true, Value: newVariableTemplate(VarData)}
}

// readObjectTemplate reads a template that must render an object. $data alone is equivalent to {$spread: $data}.
func readObjectTemplate(n *yamltree.Node, allowed []Var) *Template {
	t := templateScope{variables: allowed}.readTemplate(n)
	if t.Text.GetSingleVariable() == VarData {
		return newSpreadTemplate()
	}
	if t.Shape != ShapeObject {
		n.ReportError("expected a mapping of fields, found %s", n.Kind)
	}
	return t
}

// iterateLeaves yields every non-object value with its path. Spread data has the path of its enclosing object.
func (t *Template) iterateLeaves() iter.Seq2[Path, *Template] {
	return func(yield func(Path, *Template) bool) { t.visitLeaves(Path{}, yield) }
}

func (t *Template) visitLeaves(path Path, yield func(Path, *Template) bool) bool {
	if t.Shape != ShapeObject {
		return yield(path, t)
	}
	for _, m := range t.Members {
		memberPath := path
		if !m.IsSpread {
			memberPath = append(slices.Clip(path), m.Name)
		}
		if !m.Value.visitLeaves(memberPath, yield) {
			return false
		}
	}
	return true
}

// findVariablePath returns the path of the first of vars that is the entire value of a field, or nil.
func (t *Template) findVariablePath(vars ...Var) Path {
	for _, v := range vars {
		for path, leaf := range t.iterateLeaves() {
			if leaf.Text.GetSingleVariable() == v {
				return path
			}
		}
	}
	return nil
}

// getTemplateAt returns the template at path, or nil. For a field that spread data may supply, it returns $data.
func (t *Template) getTemplateAt(path Path) *Template {
	if len(path) == 0 || t.Text.UsesVariable(VarData) {
		return t
	}
	var spread *Template
	for _, m := range t.Members {
		if m.IsSpread {
			spread = m.Value
		} else if m.Name == path[0] {
			return m.Value.getTemplateAt(path[1:])
		}
	}
	return spread
}

func (t *Template) usesVariable(v Var) bool {
	return t != nil && (t.Text.UsesVariable(v) ||
		slices.ContainsFunc(t.Members, func(m Member) bool { return m.Value.usesVariable(v) }) ||
		slices.ContainsFunc(t.Items, func(item *Template) bool { return item.usesVariable(v) }))
}

func (t *Template) findMemberIndex(name string) int {
	return slices.IndexFunc(t.Members, func(m Member) bool { return !m.IsSpread && m.Name == name })
}

// mergeMembers returns a copy of the object t in which members are added or replaced.
func (t *Template) mergeMembers(members []Member) *Template {
	merged := &Template{Shape: ShapeObject, Members: slices.Clone(t.Members)}
	for _, m := range members {
		if i := t.findMemberIndex(m.Name); i >= 0 {
			merged.Members[i] = m
		} else {
			merged.Members = append(merged.Members, m)
		}
	}
	return merged
}
