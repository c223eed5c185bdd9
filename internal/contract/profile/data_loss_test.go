package profile_test

import (
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
)

func TestFindDataLoss_EachTemplateKind_NamesDroppedMember(t *testing.T) {
	const selection = `{extends: github, headers: {X-Shop: $data.shop}, omit: [site.token], event: {id: $id, site: $data.site.id, text: "by $data.user"}}`
	for _, c := range []struct {
		definition, data string
		hasNovelty       bool
		expectedField    string
	}{
		{`{extends: standard}`, `{"id":1,"novelty":1}`, true, ""},
		{`{extends: mosaic}`, `{"id":"` + eventID + `","object":"\u0065vent","novelty":1}`, false, ""},
		{`{extends: mosaic}`, `{"total":1,"\u0069d":"order-4711"}`, false, "data.id"},
		{`{extends: mosaic}`, `{"type":null}`, false, "data.type"},
		{`{extends: mosaic}`, `{"novelty":1}`, true, "data.novelty"},
		{`{extends: mosaic}`, `[]`, false, "data"},
		{`{extends: github, event: {id: $id, data: {v: 1, $spread: $data}}}`, `{"id":1,"novelty":1,"v":2}`, true, "data.v"},
		{`{extends: github, event: $data}`, `[1]`, false, ""},
		{`{extends: github, event: $data}`, `[1]`, true, "data"},
		{selection, `{"shop":1,"user":"u","site":{"id":1,"token":2}}`, false, ""},
		{selection, `{"site":null}`, false, ""},
		{selection, `{"site":{"id":1,"name":2}}`, false, "data.site.name"},
		{selection, `{"site":"a"}`, false, "data.site"},
		{selection, `{"total":1}`, false, "data.total"},
		{`{extends: mosaicdeck, omit: ["*"]}`, `{"total":1}`, false, ""},
	} {
		event := newMessage("a.b", c.data).Event
		if c.hasNovelty {
			event.Novelty = []profile.NoveltyDimension{{Name: "video", Value: "v"}}
		}
		actualField := ""
		if loss := parseProfile(t, c.definition).FindDataLoss(event); loss != nil {
			actualField, _, _ = strings.Cut(loss.Error(), ":")
		}
		testutil.AssertEqual(t, c.definition+" "+c.data, actualField, c.expectedField)
	}
}

func TestAppendPublicEvent_DataLoss_AddsLastMember(t *testing.T) {
	for _, c := range []struct{ definition, data, expected string }{
		{`{extends: github, event: {v: 1, $spread: $data}}`, `{"v":2, "tidingsData":3,"a":4}`, `{"v":1,"a":4,"tidingsData":{"v":2, "tidingsData":3,"a":4}}`},
		{`{extends: github, event: {v: 1, $spread: $data}}`, `[1]`, `{"v":1,"tidingsData":[1]}`},
		{`{extends: github, event: {a: $data.a}}`, `{"a":1,"private":2}`, `{"a":1,"tidingsDataOmitted":true}`},
	} {
		testutil.AssertEqual(t, c.data, string(parseProfile(t, c.definition).AppendPublicEvent(nil, newMessage("a.b", c.data).Event)), c.expected)
	}
}
