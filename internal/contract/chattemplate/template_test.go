package chattemplate

import (
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
)

func TestParseTemplate_InvalidSource_ReturnsError(t *testing.T) {
	for _, source := range []string{"", " \n", "{", "a}", "{}", "{a..b}", "{a b}", "{items.#}", "{@this}", "{a*}", strings.Repeat("a", 2001)} {
		if _, err := ParseTemplate(source); err == nil {
			t.Errorf("ParseTemplate(%.20q) succeeded, expected an error", source)
		}
	}
}

func TestGetFieldText_Path_SelectsMemberOrElement(t *testing.T) {
	event := Event{
		Public: []byte(`{"id":"evt_1","site":null}`),
		Data:   []byte(`{"id":"shadowed","site":"shadowed","byCode":{"0":"member"},"items": [ 1.10, {"name":"\u00e9"}, [true] ]}`),
	}
	for path, expected := range map[string]string{
		"id": "evt_1", "site": "", "missing": "", "id.length": "", "byCode.0": "member",
		"items.0": "1.10", "items.1": `{"name":"\u00e9"}`, "items.1.name": "é", "items.2.0": "true",
		"items.3": "", "items.4": "", "items.-1": "", "items.name": "", "items.99999999999999999999": "",
	} {
		testutil.AssertEqual(t, path, event.GetFieldText(path), expected)
	}
}
