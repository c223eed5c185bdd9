package profile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidings/tidings/internal/platform/yamltree"
)

// A Var is a variable of a template, written with a $ prefix.
type Var string

// The variables. docs/profiles.md lists their values and where each is allowed.
const (
	VarID               Var = "id"
	VarType             Var = "type"
	VarTenant           Var = "tenant"
	VarTenantEscaped    Var = "tenantEscaped"
	VarClassification   Var = "classification"
	VarOccurredAt       Var = "occurredAt"
	VarOccurredAtMillis Var = "occurredAtMillis"
	VarOccurredAtUnix   Var = "occurredAtUnix"
	VarConditionID      Var = "conditionId"
	VarData             Var = "data"

	VarEvent         Var = "event"
	VarMessageType   Var = "messageType"
	VarDeliveryID    Var = "deliveryId"
	VarDestinationID Var = "destinationId"
	VarAttempt       Var = "attempt"
	VarTimestamp     Var = "timestamp"

	VarBody       Var = "body"
	VarBodySHA256 Var = "bodySha256"
	VarTarget     Var = "target"
)

// The variables allowed in each kind of template. The public event cannot use request variables, because the feed must
// return the same bytes as a webhook.
var (
	metadataVars = []Var{VarID, VarType, VarTenant, VarTenantEscaped, VarClassification,
		VarOccurredAt, VarOccurredAtMillis, VarOccurredAtUnix, VarConditionID}
	requestVars = []Var{VarMessageType, VarDeliveryID, VarDestinationID, VarAttempt, VarTimestamp}

	eventVars  = slices.Concat(metadataVars, []Var{VarData})
	testVars   = slices.Concat(metadataVars, requestVars)
	headerVars = slices.Concat(eventVars, requestVars)
	bodyVars   = slices.Concat([]Var{VarEvent}, metadataVars, requestVars)
	signedVars = slices.Concat([]Var{VarBody, VarBodySHA256, VarTarget}, metadataVars, requestVars)
)

// A Path is a sequence of member names in nested objects.
type Path []string

func (p Path) String() string { return strings.Join(p, ".") }

// A Text is a string template: a sequence of literals and variables.
type Text []Part

// A Part is a literal or, if Var is set, a variable.
type Part struct {
	Literal string
	Var     Var
	Field   Path // relative to $data
	// Header, in a signed string, is the header from which a receiver reads the variable. It is empty for the body, the
	// target, and a timestamp that is in the signature header.
	Header     string
	hasDefault bool // Literal replaces a field that is null or absent
}

// String formats t with each variable as ${name}.
func (t Text) String() string {
	var text strings.Builder
	for _, part := range t {
		if part.Var == "" {
			text.WriteString(strings.ReplaceAll(part.Literal, "$", "$$"))
		} else {
			text.WriteString("${" + append(Path{string(part.Var)}, part.Field...).String() + "}")
		}
	}
	return text.String()
}

// GetSingleVariable returns the variable if t consists of exactly one, and otherwise "".
func (t Text) GetSingleVariable() Var {
	if len(t) != 1 || t[0].Field != nil {
		return ""
	}
	return t[0].Var
}

// UsesVariable reports whether v occurs in t.
func (t Text) UsesVariable(v Var) bool {
	return slices.ContainsFunc(t, func(part Part) bool { return part.Var == v })
}

// A dot ends an unbraced name, as in $timestamp.$body, except after $data, where it starts a field path.
var variableReferencePattern = regexp.MustCompile(`\$(\$|\{[^{}]*\}|data(?:\.\w+)+|[A-Za-z0-9]*)`)

func (s templateScope) readText(n *yamltree.Node) Text {
	var text Text
	source, offset := n.ReadString(), 0
	appendLiteral := func(literal string) {
		if literal != "" {
			text = append(text, Part{Literal: literal})
		}
	}
	for _, match := range variableReferencePattern.FindAllStringIndex(source, -1) {
		appendLiteral(source[offset:match[0]])
		offset = match[1]
		reference := source[match[0]:match[1]]
		if reference == "$$" {
			appendLiteral("$")
			continue
		}
		variable, part := strings.Trim(reference[1:], "{}"), Part{}
		if s.allowsLookups {
			variable, part.Literal, part.hasDefault = strings.Cut(variable, defaultSeparator)
		}
		name, field, hasField := strings.Cut(variable, ".")
		part.Var = Var(name)
		if hasField {
			part.Field = strings.Split(field, ".")
		}
		if !slices.Contains(s.variables, part.Var) || hasField && part.Var != VarData {
			n.ReportError("%.40s is not a variable here: write $$ for a dollar sign, or use %s", reference, yamltree.FormatChoices(s.variables))
		}
		text = append(text, part)
	}
	appendLiteral(source[offset:])
	return text
}
