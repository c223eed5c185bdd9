// Package chattemplate parses and renders the chat message template of an event type.
package chattemplate

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// LinkField is the event field whose URL is appended to every message. As a placeholder it renders as "",
// so that truncating the text cannot truncate the link.
const LinkField = "url"

const maxTemplateRunes = 2000

var placeholderPattern = regexp.MustCompile(`^\{([\pL\pN_-]+(?:\.[\pL\pN_-]+)*)\}`)

// A Template is the message text for one event type, with placeholders for the event's fields.
type Template struct {
	segments []segment
}

// A segment is literal text followed by the path of a field. The last segment has no path.
type segment struct {
	literal, path string
}

// ParseTemplate parses a source such as "Order {order.id} is paid". A doubled brace is a literal brace.
func ParseTemplate(source string) (*Template, error) {
	switch {
	case strings.TrimSpace(source) == "":
		return nil, errors.New("the text is empty: write a template, or omit it to send the event's summary")
	case utf8.RuneCountInString(source) > maxTemplateRunes:
		return nil, fmt.Errorf("the text is too long: the limit is %d characters", maxTemplateRunes)
	}
	var template Template
	var literal strings.Builder
	for remaining := source; remaining != ""; {
		switch {
		case strings.HasPrefix(remaining, "{{"), strings.HasPrefix(remaining, "}}"):
			literal.WriteByte(remaining[0])
			remaining = remaining[2:]
		case remaining[0] == '{', remaining[0] == '}':
			match := placeholderPattern.FindStringSubmatch(remaining)
			if match == nil {
				return nil, fmt.Errorf("%.30q does not start a placeholder: write names joined by dots, as in {order.id}, or double a literal brace", remaining)
			}
			template.segments = append(template.segments, segment{literal.String(), match[1]})
			literal.Reset()
			remaining = remaining[len(match[0]):]
		default:
			literal.WriteByte(remaining[0])
			remaining = remaining[1:]
		}
	}
	template.segments = append(template.segments, segment{literal: literal.String()})
	return &template, nil
}

// RenderText replaces the placeholders with the unescaped field values of event.
// It stops after the segment that makes the text longer than maxBytes.
func (t *Template) RenderText(event Event, maxBytes int) string {
	var text strings.Builder
	for _, segment := range t.segments {
		if text.Len() > maxBytes {
			break
		}
		text.WriteString(segment.literal)
		if segment.path != "" && segment.path != LinkField {
			text.WriteString(event.GetFieldText(segment.path))
		}
	}
	return text.String()
}
