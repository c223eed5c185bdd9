package eventformat

import (
	"errors"
	"fmt"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
)

func TestDecodeMessage_EachFormat_ReturnsEventOrNamesInvalidField(t *testing.T) {
	const attributes = `"specversion":"1.0","source":"/a","id":"1.2","type":"t"`
	cloudEventID := qualifyID("/a", "1.2")
	plain := Mapping{Tenant: &Selector{Value: "acme"}, Type: &Selector{Header: "kind"}, ID: &Selector{FieldPath: []string{"order", "id"}}, OrderingKey: &Selector{FieldPath: []string{"key"}}}
	kind := Headers{"kind": "t"}
	for _, test := range []struct {
		mapping        Mapping
		headers        Headers
		body, expected string // tenant, type, id, ordering key and data; or the field of the problem
	}{
		{Mapping{}, nil, "\uFEFF" + `{"tenant":"a","type":"t","id":"1","data":{"n": 1.10}}` + "\r\n", `a|t|1||{"n": 1.10}`},
		{Mapping{}, nil, `{"type":"t","dat":{}}`, "dat"},
		{Mapping{}, nil, "", "body"},
		{Mapping{}, nil, `{"type":"t","type":"u"}`, "body"},
		{Mapping{Tenant: plain.Tenant}, nil, `{"type":"t","data":{}}`, "acme|t|||{}"},
		{Mapping{Tenant: plain.Tenant}, nil, `{"tenant":"other","type":"t","data":{}}`, "tenant"},
		{Mapping{}, nil, `{` + attributes + `,"tenant":"a","partitionkey":"k","data":[1, 2]}`, "a|t|" + cloudEventID + "|k|[1, 2]"},
		{Mapping{}, nil, `{` + attributes + `,"data_base64":"WzFd"}`, "|t|" + cloudEventID + "||[1]"},
		{Mapping{}, nil, `{` + attributes + `}`, "|t|" + cloudEventID + "||{}"},
		{Mapping{}, nil, `{` + attributes + `,"data_base64":"/w=="}`, "data"},
		{Mapping{}, nil, `{` + attributes + `,"time":"yesterday"}`, "time"},
		{Mapping{}, nil, `{"specversion":"0.3"}`, "specversion"},
		{Mapping{}, Headers{ContentTypeHeader: "application/cloudevents-batch+json"}, "[]", "body"},
		{Mapping{}, Headers{"ce-specversion": "1.0", "ce-source": "%2Fa", "ce-id": "1.2", "ce-type": "t"}, "", "|t|" + cloudEventID + "||{}"},
		{Mapping{}, Headers{"cloudevents:specversion": "1.0", "cloudevents:source": "/a", "cloudevents:id": "1.2", "cloudevents:type": "t"}, "text", "data"},
		{plain, kind, `{"order":{"id":9007199254740995},"key":"\u0041"}`, `acme|t|9007199254740995|A|{"order":{"id":9007199254740995},"key":"\u0041"}`},
		{plain, kind, `{"order":{"id":"a.b"},"key":{}}`, "acme|t|" + qualifyID("", "a.b") + `||{"order":{"id":"a.b"},"key":{}}`},
		{plain, kind, `[1]`, "acme|t|||[1]"},
		{plain, nil, `{}`, "type"},
	} {
		event, err := test.mapping.DecodeMessage(test.headers, []byte(test.body))
		actual := fmt.Sprintf("%s|%s|%s|%s|%s", event.Tenant, event.Type, event.ID, event.OrderingKey, event.Data)
		if problem, ok := errors.AsType[*tidings.Problem](err); ok {
			actual = problem.Field
		}
		testutil.AssertEqual(t, test.body, actual, test.expected)
	}
}

func TestQualifyID_FixedInput_IsStable(t *testing.T) {
	testutil.AssertEqual(t, "id", qualifyID("/a", "1.2"), "1_2~0ecd3380df27de93f2d310f9")
}
