package alertemail

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil"
)

// simulateDay runs one step each minute for a day, and returns "MINUTE:SUBJECT" for each email and the final stored state.
func simulateDay(t *testing.T, getInput func(minute int) (openCount int, recipients []string)) (emails []string, stored string) {
	for minute := range 24 * 60 {
		openCount, recipients := getInput(minute)
		var openAlerts []alert
		for i := range openCount {
			openAlerts = append(openAlerts, alert{"acme", fmt.Sprint("d", i), "failing"})
		}
		change := stateChange{tenant: "acme", previous: stored}
		testutil.RequireNoError(t, change.computeNextState(openAlerts, recipients, time.Unix(int64(60*minute), 0).UTC()))
		stored = change.next
		for _, email := range change.emails {
			d := testutil.RequireValue(decodeDigest(email.Content))(t)
			emails = append(emails, fmt.Sprintf("%d:%s", minute, formatHeading(d, false)))
		}
	}
	return emails, stored
}

func TestComputeNextState_AlertHistories_SendExpectedEmails(t *testing.T) {
	for name, test := range map[string]struct {
		countOpenAlerts func(minute int) int
		expected        string
	}{
		"outage that spreads and ends gradually": {func(minute int) int {
			return max(0, min(100*(minute+1), 300, 100*(62-minute)))
		}, "2:300 new webhook alerts; 72:300 webhook alerts are resolved"},
		"flapping for five hours": {func(minute int) int {
			return countIf(minute < 300 && minute%10 < 5)
		}, "2:Webhook destination d0 is failing; 307:Webhook destination d0 is no longer failing"},
		"alert shorter than groupDelay": {func(minute int) int { return countIf(minute == 0) }, ""},
	} {
		emails, stored := simulateDay(t, func(minute int) (int, []string) { return test.countOpenAlerts(minute), []string{"a@example.com"} })
		testutil.AssertEqual(t, name, strings.Join(emails, "; "), test.expected)
		testutil.AssertEqual(t, name+": final state", stored, "")
	}
}

func countIf(isOpen bool) int {
	if isOpen {
		return 1
	}
	return 0
}

func TestComputeNextState_RecipientsClearedAndReplaced_KeepsDailyLimit(t *testing.T) {
	emails, _ := simulateDay(t, func(minute int) (int, []string) {
		if minute%5 == 4 {
			return 1, nil
		}
		return 1, []string{fmt.Sprint(minute, "@example.com")}
	})
	testutil.AssertEqual(t, "email count", len(emails), 15)
}

func TestRenderBodies_LongListAndMarkup_AreTruncatedAndEscaped(t *testing.T) {
	var d digest
	for range maxListedAlerts + 5 {
		d.Opened.addAlert(alert{"a&b", "<i>", "disabled"})
	}
	config := Config{Brand: Brand{Name: "<b>Shop", Color: "#0b7285", TextColor: "#fff"}, PublicURL: "https://internal.example", PortalURL: "https://app.example/?account={tenant}"}
	text, html, err := config.buildDigestView("a&b", d).renderBodies()
	testutil.RequireNoError(t, err)
	for _, body := range []string{text, html} {
		testutil.AssertEqual(t, "listed alert count", strings.Count(body, " is disabled"), maxListedAlerts)
		if !strings.Contains(body, "and 5 more") || !strings.Contains(body, "https://app.example/?account=a%26b") || strings.Contains(body, config.PublicURL) {
			t.Errorf("expected the omitted count and only the portal URL in:\n%s", body)
		}
	}
	if strings.Contains(html, "<i>") || strings.Contains(html, "<b>Shop") || !strings.Contains(html, "background:#0b7285") {
		t.Errorf("expected escaped names and the brand colour in:\n%s", html)
	}
}
