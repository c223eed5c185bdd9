package catalog

import (
	"errors"
	"regexp"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The grammar of RFC 6570, section 2. Literals include the apostrophe, which the RFC's ABNF omits although URIs allow it.
const (
	percentEncodedPattern = `%[0-9A-Fa-f]{2}`
	literalPattern        = `[^\x00-\x20\x7f-\x9f"%<>\\^\x60{|}]|` + percentEncodedPattern
	variableCharPattern   = `(?:\w|` + percentEncodedPattern + `)`
	variableSpecPattern   = variableCharPattern + `(?:\.?` + variableCharPattern + `)*(?::[1-9]\d{0,3}|\*)?`
	expressionPattern     = `\{[+#./;?&=,!@|]?` + variableSpecPattern + `(?:,` + variableSpecPattern + `)*\}`
)

var uriTemplatePattern = regexp.MustCompile(`^(?:` + literalPattern + `|` + expressionPattern + `)*$`)

// uriTemplateFormat replaces the library's check, which splits a template at each slash, and so rejects {/id}.
var uriTemplateFormat = &jsonschema.Format{Name: "uri-template", Validate: func(value any) error {
	if text, isString := value.(string); isString && !uriTemplatePattern.MatchString(text) {
		return errors.New("does not match the grammar of RFC 6570")
	}
	return nil
}}
