package sqs

import (
	"encoding/json/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/tidings/tidings/internal/sink"
)

const (
	maxAttributeCount = 10
	// overflowAttribute is a JSON object with the headers that cannot be attributes.
	overflowAttribute = "tidings-headers"
)

var (
	attributeNamePattern = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)
	reservedNamePattern  = regexp.MustCompile(`(?i)^(aws\.|amazon\.|` + overflowAttribute + `$)`)
)

type attribute struct {
	DataType    string
	StringValue string
}

// buildAttributes gives priority to the signature, then to the profile's other headers, then to the custom ones.
func buildAttributes(record *sink.Record) (map[string]attribute, error) {
	var names []string
	overflow := map[string]string{}
	for name, values := range record.Header {
		if values[0] != "" && attributeNamePattern.MatchString(name) && !reservedNamePattern.MatchString(name) {
			names = append(names, name)
		} else {
			overflow[name] = values[0]
		}
	}
	if len(names)+min(len(overflow), 1) > maxAttributeCount {
		slices.Sort(names)
		slices.SortStableFunc(names, func(a, b string) int { return rankHeader(record, a) - rankHeader(record, b) })
		for _, name := range names[maxAttributeCount-1:] {
			overflow[name] = record.Header[name][0]
		}
		names = names[:maxAttributeCount-1]
	}
	attributes := make(map[string]attribute, len(names)+1)
	for _, name := range names {
		attributes[name] = attribute{"String", record.Header[name][0]}
	}
	if len(overflow) == 0 {
		return attributes, nil
	}
	encoded, err := json.Marshal(overflow, json.Deterministic(true))
	attributes[overflowAttribute] = attribute{"String", string(encoded)}
	return attributes, err
}

func rankHeader(record *sink.Record, name string) int {
	switch {
	case strings.EqualFold(name, record.Profile.Signature.Header):
		return 0
	case record.Profile.OwnsHeader(name):
		return 1
	default:
		return 2
	}
}
