package docgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidings/tidings/internal/contract/profile"
)

// A tableRow is one row of a table of fields or headers. Its cells are Markdown.
type tableRow struct{ Name, Type, Description string }

var variableDescriptions = map[profile.Var]tableRow{
	profile.VarID:               {Type: "string", Description: "the event's id, the same in every attempt"},
	profile.VarType:             {Type: "string", Description: "the event's type"},
	profile.VarTenant:           {Type: "string", Description: "your account's name"},
	profile.VarTenantEscaped:    {Type: "string", Description: "your account's name, percent-encoded"},
	profile.VarClassification:   {Type: "string", Description: "`live` for a change, `baseline` for initial state"},
	profile.VarOccurredAt:       {Type: "string", Description: "when the event occurred, in RFC 3339 and UTC"},
	profile.VarOccurredAtMillis: {Type: "string", Description: "when the event occurred, in RFC 3339 and UTC, to the millisecond"},
	profile.VarOccurredAtUnix:   {Type: "integer", Description: "when the event occurred, in Unix seconds"},
	profile.VarConditionID:      {Type: "string", Description: "an id shared by all events about one condition, such as an alert, until it closes; otherwise the event's id"},
	profile.VarData:             {Type: "object or array", Description: "the event's data, which depends on its type"},
	profile.VarMessageType:      {Type: "string", Description: "the event's type, or the test event type"},
	profile.VarDeliveryID:       {Type: "string", Description: "the delivery's id, the same in every attempt"},
	profile.VarDestinationID:    {Type: "string", Description: "your destination's id"},
	profile.VarAttempt:          {Type: "integer", Description: "the attempt's number, from 1"},
	profile.VarTimestamp:        {Type: "integer", Description: "when this attempt was signed, in Unix seconds"},
	profile.VarBody:             {Description: "the raw body, byte for byte"},
	profile.VarBodySHA256:       {Description: "the SHA-256 of the raw body, in lowercase hex"},
	profile.VarTarget:           {Description: "the path and query of your destination's URL, as in the request line"},
}

func (p pageData) describeVariable(part profile.Part) tableRow {
	switch {
	case part.Field != nil:
		return tableRow{Type: "any", Description: "the event's " + formatCode(part.Field.String()) + ", if it has one"}
	case part.Var == profile.VarDeliveryID && p.HasPerAttemptDeliveryID:
		return tableRow{Type: "string", Description: "an id that is new for every attempt"}
	default:
		return variableDescriptions[part.Var]
	}
}

func formatPlaceholder(part profile.Part) string {
	return "{" + append(profile.Path{string(part.Var)}, part.Field...).String() + "}"
}

// formatPattern formats text with its variables in braces.
func formatPattern(text profile.Text) string {
	var output strings.Builder
	for _, part := range text {
		if part.Var == "" {
			output.WriteString(part.Literal)
		} else {
			output.WriteString(formatPlaceholder(part))
		}
	}
	return output.String()
}

func (p pageData) describeText(text profile.Text) string {
	if len(text) == 1 && text[0].Var != "" {
		return p.describeVariable(text[0]).Description
	}
	var explanations []string
	for _, part := range text {
		if part.Var != "" {
			explanations = append(explanations, formatCode(formatPlaceholder(part))+" is "+p.describeVariable(part).Description)
		}
	}
	if explanations == nil {
		return formatCode(formatPattern(text))
	}
	return formatCode(formatPattern(text)) + ", where " + strings.Join(explanations, "; ")
}

// ListBodyFields lists the body's fields in serialization order.
func (p pageData) ListBodyFields() []tableRow { return p.listFields("", p.Body) }

func (p pageData) listFields(path string, t *profile.Template) (rows []tableRow) {
	switch {
	case t.Text.GetSingleVariable() == profile.VarEvent:
		return p.listFields(path, p.Event)
	case path == "" && t.Text.GetSingleVariable() == profile.VarData:
		return []tableRow{{formatCode("*"), "any", "the fields or items of the event's data, which depend on its type"}}
	case t.Shape == profile.ShapeLiteral:
		return []tableRow{{formatCode(path), getJSONType(t.JSON), formatCode(t.JSON)}}
	case t.Shape == profile.ShapeVariable:
		return []tableRow{{formatCode(path), p.describeVariable(t.Text[0]).Type, p.describeText(t.Text)}}
	case t.Shape == profile.ShapeText:
		return []tableRow{{formatCode(path), "string", p.describeText(t.Text)}}
	}
	for i, item := range t.Items {
		rows = append(rows, p.listFields(fmt.Sprintf("%s[%d]", path, i), item)...)
	}
	if path != "" {
		path += "."
	}
	for _, m := range t.Members {
		if m.IsSpread {
			rows = append(rows, tableRow{formatCode(path + "*"), "any", "the fields of the event's data, which depend on its type"})
		} else {
			rows = append(rows, p.listFields(path+m.Name, m.Value)...)
		}
	}
	return rows
}

func getJSONType(literal string) string {
	return cmp.Or(map[byte]string{'"': "string", 't': "boolean", 'f': "boolean", 'n': "null"}[literal[0]], "number")
}

// A headerRow describes one header, and whether verification authenticates its value.
type headerRow struct {
	Name, Description string
	IsAuthenticated   bool
}

// ListHeaders lists all headers except the signature header.
func (p pageData) ListHeaders() (rows []headerRow) {
	for _, h := range p.Headers {
		isSigned := slices.ContainsFunc(p.Signature.Signed, func(part profile.Part) bool { return part.Header == h.Name })
		isMatched := slices.ContainsFunc(p.Layout.Matches, func(m profile.Match) bool { return m.Header == h.Name })
		rows = append(rows, headerRow{formatCode(h.Name), p.describeText(h.Value), isSigned || isMatched})
	}
	return rows
}

// FormatSignaturePattern returns the pattern of the signature header with one signature.
func (p pageData) FormatSignaturePattern() string {
	s := &p.Signature
	if s.TimestampPrefix == "" {
		return s.Prefix + "{signature}"
	}
	return s.TimestampPrefix + "{timestamp}" + s.Separator + s.Prefix + "{signature}"
}

// DescribeSeparator returns the name of the separator in the signature header.
func (p pageData) DescribeSeparator() string {
	return cmp.Or(map[string]string{" ": "space", ",": "comma", ";": "semicolon"}[p.Signature.Separator], formatCode(p.Signature.Separator))
}

// FormatSignedPattern returns the pattern of the signed string.
func (p pageData) FormatSignedPattern() string { return formatPattern(p.Signature.Signed) }

// ListSignedParts lists where a receiver reads each variable of the signed string.
func (p pageData) ListSignedParts() (rows []tableRow) {
	for _, part := range p.Signature.Signed {
		r := tableRow{Name: formatCode(formatPlaceholder(part)), Description: p.describeVariable(part).Description}
		if part.Header != "" {
			r.Description = "the " + formatCode(part.Header) + " header, as received"
		} else if part.Var == profile.VarTimestamp {
			r.Description = "the timestamp, as received"
		}
		if part.Var != "" && !slices.Contains(rows, r) {
			rows = append(rows, r)
		}
	}
	return rows
}

// GetAlgorithmName returns the conventional name of the signature algorithm.
func (p pageData) GetAlgorithmName() string {
	if p.UsesKeyPair() {
		return "Ed25519"
	}
	return strings.ToUpper(string(p.Signature.Algorithm))
}

// DescribeEncoding describes the signature encoding.
func (p pageData) DescribeEncoding() string {
	return map[profile.Encoding]string{
		profile.Hex:       "lowercase hex",
		profile.Base64:    "standard base64, with padding",
		profile.Base64URL: "URL-safe base64, without padding",
	}[p.Signature.Encoding]
}

// ListKeyFields lists the body fields or the header that form the deduplication key.
func (p pageData) ListKeyFields() (names []string) {
	if p.HasDataBody() && p.Layout.ID != nil {
		return []string{"the " + formatCode(p.FindVariableHeader(profile.VarID)) + " header"}
	}
	for _, field := range p.Layout.Key {
		names = append(names, p.FormatBodyPath(field))
	}
	return names
}

// FormatBodyPath formats the path of a public event's field, relative to the body.
func (p pageData) FormatBodyPath(field profile.Path) string {
	return formatCode(slices.Concat(p.Layout.Event, field).String())
}

// ListTestMarks lists the fields that are set on an example that is sent as a test.
func (p pageData) ListTestMarks() (marks []string) {
	for _, m := range p.Test.Mark {
		marks = append(marks, p.FormatBodyPath(profile.Path{m.Name})+" set to "+formatCode(m.Value.JSON))
	}
	return marks
}

// ListRetryDelays lists the delays between attempts: all of a delay list, or the first few of an exponential backoff.
func (p pageData) ListRetryDelays() (delays []string) {
	const maxListedDelays = 5
	for attemptNumber := 1; p.Retry.InitialDelay == 0 || attemptNumber <= maxListedDelays; attemptNumber++ {
		delay, ok := p.Retry.GetDelay(attemptNumber)
		if !ok {
			break
		}
		delays = append(delays, formatDuration(delay))
	}
	return delays
}

// HasConstantRetryDelay reports whether all retry delays are equal.
func (p pageData) HasConstantRetryDelay() bool { return len(slices.Compact(p.ListRetryDelays())) == 1 }

// FormatJitterPercent returns the maximum jitter as a percentage of a delay.
func (p pageData) FormatJitterPercent() string { return fmt.Sprintf("%.3g%%", p.Retry.Jitter*100) }
