package chat

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/contract/chattemplate"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

func listLabels() []string {
	return append(slices.Sorted(maps.Values(conditionLabels)), "", testLabel)
}

func TestRenderRequest_SummaryAndLink_AreEscapedPerProvider(t *testing.T) {
	const link = alertURL
	nestedEvent := chattemplate.Event{Public: []byte(`{"data":{"summary":"a"}}`), Data: []byte(`{"summary":"a","url":"` + link + `"}`)}
	for _, test := range []struct {
		content                        content
		expectedSlack, expectedDiscord string
	}{
		{content{eventType: "order.paid"}, "order.paid", "order.paid"},
		{newAlertContent(" \x00 ", "javascript:alert(1)"), "alert.firing", "alert.firing"},
		{
			newAlertContent("Disk web-1 (95%), ask ops@example.com", link),
			"Disk web-1 (95%), ask ops@example.com\n" + link,
			"Disk web-1 (95%), ask ops@example.com\n<" + link + ">",
		},
		{newAlertContent("\"a\\b\"\r\n# c\u202e", ""), "\"a\\b\"\n# c", "\"a\\\\b\"\n\\# c"},
		{
			newAlertContent("@everyone <!channel> List<T> & <https://example.com|x>", ""),
			"@\u200beveryone &lt;!channel&gt; List&lt;T&gt; &amp; &lt;https://example.com|x&gt;",
			`@everyone \<!channel> List\<T> & \<https\://example.com\|x>`,
		},
		{newAlertContent("a", link+"?b=1&c=> <x|é"), "a\n" + link + "?b=1&amp;c=%3E%20%3Cx%7C%C3%A9", "a\n<" + link + "?b=1&c=%3E%20%3Cx%7C%C3%A9>"},
		{newAlertContent("a", "https://example.com@other.example/"), "a", "a"},
		{newAlertContent("a", link+strings.Repeat("x", 3950)), "a", "a"},
		{content{event: nestedEvent}, "a\n" + link, "a\n<" + link + ">"},
	} {
		testutil.AssertEqual(t, "Slack text", renderBodyText(slackProvider{}, test.content), test.expectedSlack)
		testutil.AssertEqual(t, "Discord text", renderBodyText(discordProvider{}, test.content), test.expectedDiscord)
	}
}

func TestRenderRequest_EachLabel_StartsWithDistinctRune(t *testing.T) {
	labelsByFirstRune := map[rune]string{}
	for _, label := range listLabels() {
		text := renderBodyText(slackProvider{}, content{eventType: "alert", label: label})
		firstRune := []rune(text)[0]
		if otherLabel, isDuplicate := labelsByFirstRune[firstRune]; isDuplicate {
			t.Errorf("labels %q and %q start with the same rune", label, otherLabel)
		}
		if !strings.HasSuffix(text, "alert") {
			t.Errorf("text=%q for label %q, expected it to end with the event type", text, label)
		}
		labelsByFirstRune[firstRune] = label
	}
}

func TestRenderRequest_LongText_TruncatesBetweenEscapesAndKeepsLink(t *testing.T) {
	runOnEachProvider(t, func(t *testing.T, channel mockChannel) {
		for padding, escapedForms := range map[string][]string{"😀": {"😀"}, "<": {"&lt;", `\<`}} {
			for offset := range 4 {
				summary := strings.Repeat("a", 1900+offset) + strings.Repeat(padding, 2500)
				message := channel.requireAccepted(newAlertContent(summary, alertURL).renderRequest(channel.provider))
				text, lastLine, _ := strings.Cut(message.Text, "…\n")
				text = strings.TrimLeft(text, "a")
				for _, escapedForm := range escapedForms {
					text = strings.ReplaceAll(text, escapedForm, "")
				}
				testutil.AssertEqual(t, "partial escape sequence", text, "")
				testutil.AssertEqual(t, "link", strings.Trim(lastLine, "<>"), alertURL)
			}
		}
	})
	maxLengthText := strings.Repeat("a", discordMaxTextLength)
	if renderBodyText(discordProvider{}, newAlertContent(maxLengthText, "")) != maxLengthText {
		t.Error("a text of exactly discordMaxTextLength was truncated")
	}
}

func TestRenderRequest_RandomMarkup_IsDisplayedLiterally(t *testing.T) {
	fragments := []string{
		"@everyone", "@channel", "<@123>", "<!here>", "<" + alertURL + "|x>", "[x](" + alertURL + ")", "[", "]", "(", ")", "<", ">", "|",
		"*", "_", "~", "`", "# ", "- ", "\\", "\"", "\n", "\r", " ", "&", "\x00", "\u2028", "😀", "a", strings.Repeat("é", 900),
	}
	labels := listLabels()
	runOnEachProvider(t, func(t *testing.T, channel mockChannel) {
		random := rand.New(rand.NewPCG(1, 2))
		generateText := func() (text string) {
			for range random.IntN(12) {
				text += fragments[random.IntN(len(fragments))]
			}
			return text
		}
		for range 500 {
			alert := newAlertContent(generateText(), alertURL+generateText())
			alert.label = labels[random.IntN(len(labels))]
			message := channel.requireAccepted(alert.renderRequest(channel.provider))
			if message.Mentions != nil || message.Links != nil || message.HasMarkup || message.HasLinkPreviews {
				t.Fatalf("event %s is displayed as %+v, expected no mention, link, markup or preview", alert.event.Public, message)
			}
		}
	})
}

func TestMockService_UnescapedOrInvalidBody_IsDetected(t *testing.T) {
	runOnEachProvider(t, func(t *testing.T, channel mockChannel) {
		request := content{}.renderRequest(channel.provider)
		buildUnescapedBody := func(text string) []byte { return []byte(`{"text":"` + text + `","content":"` + text + `"}`) }

		request.Body = buildUnescapedBody("<@123> *a* [x](" + alertURL + ")")
		message := channel.requireAccepted(request)
		if message.Mentions == nil || message.Links == nil || !message.HasMarkup || !message.HasLinkPreviews {
			t.Errorf("message=%+v, expected a mention, a link, markup and a preview", message)
		}
		for _, text := range []string{"", `"`, strings.Repeat("a", 4001)} {
			request.Body = buildUnescapedBody(text)
			if result := channel.sendRequest(request); result.Outcome != domain.OutcomeRejected || result.RetryAfter != 0 {
				t.Errorf("result=%+v for text %.10q, expected OutcomeRejected", result, text)
			}
		}
		testutil.AssertEqual(t, "rejected request count", channel.GetRejectedCount(), 3)
	})
}

func TestRenderRequest_Template_ReplacesPlaceholders(t *testing.T) {
	event := chattemplate.Event{
		Public: []byte(`{"id":"evt_1","site":null,"summary":"fallback"}`),
		Data:   []byte(`{"id":"shadowed","site":"shadowed","order":{"id":9007199254740995,"total":1.10,"items":["{id} <b>"]},"paid":true}`),
	}
	for source, expected := range map[string]string{
		"{id}: {order.id} costs {order.total}": "evt_1: 9007199254740995 costs 1.10",
		"{order.items.0} {{{paid}}}":           "{id} &lt;b&gt; {true}",
		"at {site}{missing.name}{url}.":        "at .",
		"{missing}":                            "fallback",
	} {
		template := testutil.RequireValue(chattemplate.ParseTemplate(source))(t)
		testutil.AssertEqual(t, source, renderBodyText(slackProvider{}, content{event: event, template: template}), expected)
	}
}
