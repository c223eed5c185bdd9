package eventschema_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/contract/eventschema"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
)

const profilesYAML = `
profiles:
  nested: {extends: standard}
  spread: {extends: foreshock}
  selected: {extends: standard, event: {type: $type, a: $data.a, b: $data.parent.b}, omit: ["*"]}
`

func TestBuildDocument_DataSchema_ConstrainsRenderedEvent(t *testing.T) {
	for name, test := range map[string]struct{ profile, schema, validData, invalidData string }{
		"closed object":       {"spread", `{"properties":{"a":{}},"additionalProperties":false}`, `{"a":1}`, `{"b":1}`},
		"root reference":      {"spread", `{"$ref":"#/$defs/x","$defs":{"x":{"required":["a"]}}}`, `{"a":1}`, `{}`},
		"alternatives":        {"spread", `{"oneOf":[{"required":["a"]},{"required":["b"]}]}`, `{"b":1}`, `{"c":1}`},
		"member count":        {"spread", `{"maxProperties":1,"required":["a"]}`, `{"a":1}`, `{}`},
		"recursion":           {"spread", `{"properties":{"a":{"$ref":"#"}},"additionalProperties":false}`, `{"a":{"a":{}}}`, `{"a":{"event_id":"x"}}`},
		"member named $ref":   {"nested", `{"properties":{"$ref":{"const":{"$ref":"x"}}}}`, `{"$ref":{"$ref":"x"}}`, `{"$ref":1}`},
		"draft 7 definitions": {"nested", `{"$schema":"http://json-schema.org/draft-07/schema#","properties":{"a":{"$ref":"#/definitions/n"}},"definitions":{"n":{"type":"integer"}}}`, `{"a":1}`, `{"a":"1"}`},
		"array":               {"nested", `{"type":"array","items":{"type":"integer"}}`, `[1]`, `["1"]`},
		"optional field":      {"selected", `{"properties":{"a":{"type":"integer"}}}`, `{}`, `{"a":"1"}`},
		"required field":      {"selected", `{"required":["a"],"properties":{"a":{"type":"integer"}}}`, `{"a":1}`, `{}`},
		"nested field":        {"selected", `{"properties":{"parent":{"required":["b"],"properties":{"b":{"enum":[1]}}}}}`, `{}`, `{"parent":{"b":2}}`},
		"unsupported anchor":  {"nested", `{"not":{"$ref":"#x"},"$defs":{"x":{"$anchor":"x","required":["a"]}}}`, `{}`, ""},
		"unsupported tuple":   {"nested", `{"$schema":"http://json-schema.org/draft-07/schema#","items":[{"type":"integer"}]}`, `[1,"a"]`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := testutil.RequireValue(catalog.ParseCatalog("catalog.yaml", []byte(profilesYAML+"eventTypes: {a: {schema: "+test.schema+"}}")))(t)
			p, _ := c.GetProfile(test.profile)
			encoded := testutil.RequireValue(json.Marshal(eventschema.BuildDocument(p, c.ListEventTypes())))(t)
			compiler := jsonschema.NewCompiler()
			testutil.RequireNoError(t, compiler.AddResource("mem:///schema", testutil.RequireValue(jsonschema.UnmarshalJSON(bytes.NewReader(encoded)))(t)))
			schema := testutil.RequireValue(compiler.Compile("mem:///schema"))(t)
			validateData := func(data string) error {
				body := p.BuildSample(profile.Event{ID: "1", Type: "a", Data: []byte(data)}).Body
				return schema.Validate(testutil.RequireValue(jsonschema.UnmarshalJSON(bytes.NewReader(body)))(t))
			}
			testutil.RequireNoError(t, validateData(test.validData))
			if test.invalidData != "" && validateData(test.invalidData) == nil {
				t.Errorf("an event with data=%s matches %s, expected a violation", test.invalidData, encoded)
			}
		})
	}
}
