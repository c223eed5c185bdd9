package domain

import (
	"fmt"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// A HeaderLine is one parsed "Name: value" line. Name keeps its original case.
type HeaderLine struct {
	LineNumber  int // starts at 1
	Name, Value string
}

// ParseHeaderLines parses "Name: value" lines, skipping blank lines and a leading byte order mark.
// Its errors never quote the input, which may contain a credential.
func ParseHeaderLines(text string) ([]HeaderLine, error) {
	var headers []HeaderLine
	for i, line := range strings.Split(strings.TrimPrefix(text, "\uFEFF"), "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, value, hasColon := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		if !hasColon || !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf(`line %d: expected a header, such as "Name: value"`, i+1)
		}
		headers = append(headers, HeaderLine{LineNumber: i + 1, Name: name, Value: strings.TrimSpace(value)})
	}
	return headers, nil
}

// ParseCustomHeaders parses a destination's custom headers, whose names must be unique regardless of case.
// The map is empty, not nil, if text has no headers.
func ParseCustomHeaders(text string) (map[string]string, error) {
	lines, err := ParseHeaderLines(text)
	if err != nil {
		return nil, err
	}
	headers, seenNames := map[string]string{}, map[string]bool{}
	for _, line := range lines {
		lowercaseName := strings.ToLower(line.Name)
		if seenNames[lowercaseName] {
			return nil, fmt.Errorf("line %d: %s is given twice", line.LineNumber, line.Name)
		}
		seenNames[lowercaseName] = true
		headers[line.Name] = line.Value
	}
	return headers, nil
}
