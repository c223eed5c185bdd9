package profile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
)

func renderDestinationTemplate(source, data string) string {
	template, err := profile.ParseDestinationTemplate([]byte(source))
	if err != nil {
		return "invalid: " + err.Error()
	}
	standard, _ := profile.GetBuiltin("standard")
	body, err := standard.RenderTemplate(template, profile.Message{Event: profile.Event{ID: "e1", Type: "order.paid", Data: []byte(data)}, Attempt: 2})
	if err != nil {
		return "failed: " + err.Error()
	}
	return string(body)
}

func TestRenderTemplate_Constructs_ProduceExactBytes(t *testing.T) {
	const data = `{"number":"A\u002d\"1\"","total":19.90,"big":12345678901234567890,"none":null,"paid":true,"customer":{"name": "Zoë","tags":[1, 2]}}`
	for source, expected := range map[string]string{
		`{"text":"Order $data.number paid","total":"$data.total"}`:                         `{"text":"Order A-\"1\" paid","total":19.90}`,
		`["$data.number","$data.big","$data.customer.tags","$data.missing.deeper"]`:        `["A\u002d\"1\"",12345678901234567890,[1, 2],null]`,
		`{"n":1e400,"s":"\ud83d\ude00\t$$","b":false,"z":null,"$schema":"$attempt"}`:       `{"n":1e400,"s":"😀\t$","b":false,"z":null,"$schema":2}`,
		`["${data.none:-n/a}","${data.total:-0}","Hi ${data.customer.nick:-you} $id"]`:     `["n/a",19.90,"Hi you e1"]`,
		`[{"$value":"$data.none","$default":0},{"$value":"$data.total","$default":0}]`:     `[0,19.90]`,
		`[{"$value":"$data.paid","$map":{"true":{"by":"$data.customer.name"}}}]`:           `[{"by":"Zoë"}]`,
		`[{"$value":"$type","$map":{"other":1},"$default":2},{"$value":"$id","$map":{}}]`:  `[2,"e1"]`,
		`{"$value":"$type","$map":{"order.paid":{"kind":"payment"}},"$default":{"no":[]}}`: `{"kind":"payment"}`,
	} {
		testutil.AssertEqual(t, source, renderDestinationTemplate(source, data), expected)
	}
	testutil.AssertEqual(t, "spread", renderDestinationTemplate(`{"id":"$id","$spread":"$data"}`, `{"id":7,"a": 1}`), `{"id":"e1","a": 1}`)
}

func TestParseDestinationTemplate_InvalidSource_NamesTheCause(t *testing.T) {
	for source, expected := range map[string]string{
		`"$data"`:                            "must be a JSON object or array",
		`{"a":1,"a":2}`:                      "must be valid JSON",
		`{"a":"$secret"}`:                    "$secret is not a variable",
		`{"a":"$body"}`:                      "$body is not a variable",
		`{"a":"x $event"}`:                   "cannot be interpolated",
		`{"$map":{}}`:                        "need a $value",
		`{"$value":"text"}`:                  "must be a string with a variable",
		`{"$value":"$id","other":1}`:         "other",
		`{"$spread":"$data.customer"}`:       "only the event's data can be spread",
		strings.Repeat("[", 40):              "nested more than 32",
		`["` + strings.Repeat("x", 16<<10):   "the limit is 16384",
		`{"$value":"$id","$map":["a", "b"]}`: "expected a mapping",
	} {
		if actual := renderDestinationTemplate(source, `{}`); !strings.HasPrefix(actual, "invalid: ") || !strings.Contains(actual, expected) {
			t.Errorf("%.40s: result=%.200s, expected an error with %q", source, actual, expected)
		}
	}
}

func TestRenderTemplate_RepeatedData_StopsAtTheOutputLimit(t *testing.T) {
	data := fmt.Sprintf(`{"pad":"%*s"}`, 100<<10, "")
	for _, item := range []string{`"$data"`, `"$event"`, `"x$data.pad"`, `{"$spread":"$data"}`, `{"$value":"$data","$map":{},"$default":1}`} {
		source := "[" + strings.Repeat(item+",", 300) + "0]"
		if actual := renderDestinationTemplate(source, data); !strings.HasPrefix(actual, "failed: the template's output exceeds") {
			t.Errorf("%s: result=%.100s, expected the output limit", item, actual)
		}
	}
}

func TestRenderTemplate_RepeatedSpreadOfOverriddenMember_StopsAtTheOutputLimit(t *testing.T) {
	const item = `{"pad":0,"$spread":"$data"}`
	data := fmt.Sprintf(`{"pad":"%*s"}`, 100<<10, "")
	testutil.AssertEqual(t, "one spread", renderDestinationTemplate(item, data), `{"pad":0}`)
	if actual := renderDestinationTemplate("["+strings.Repeat(item+",", 300)+"0]", data); !strings.HasPrefix(actual, "failed: the template's output exceeds") {
		t.Errorf("result=%.100s, expected the output limit", actual)
	}
}
