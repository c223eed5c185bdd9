package contracts

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/chattest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

var siteDownReport = tidings.Report{Data: []byte(`{"url":"https://app.example/w/1","summary":"Down: HTTP 500","rule":"site_down"}`)}

func TestMosaicdeck_AlertLifecycle_KeepsOneID(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c := newCustomer(t, s, "mosaicdeck")
		id := testutil.RequireValue(c.Report(t.Context(), "alert", "site-1", siteDownReport))(t).ID
		testutil.AssertEqual(t, "id and secret have their prefixes", strings.HasPrefix(id, "ae_") && strings.HasPrefix(c.SigningSecret, "whs_"), true)
		assertNextAlert := func(state string) time.Time {
			t.Helper()
			r := c.assertSigned(c.receiver.WaitForRequest())
			occurredAt := getJSONString(t, r.Body, "at")
			testutil.AssertEqual(t, "body", string(r.Body), fmt.Sprintf(
				`{"id":%q,"rule":"site_down","site":null,"state":%q,"summary":"Down: HTTP 500","url":"https://app.example/w/1","at":%q}`, id, state, occurredAt))
			testutil.AssertEqual(t, "headers", formatHeaderNames(r), "accept content-type mosaicdeck-signature user-agent")
			testutil.AssertEqual(t, "at has milliseconds", millisecondTimePattern.MatchString(occurredAt), true)
			return testutil.RequireValue(time.Parse(time.RFC3339, occurredAt))(t)
		}
		firedAt := assertNextAlert("firing")
		advanceClockTo(t, s, firedAt.Add(6*time.Hour))
		testutil.AssertEqual(t, "time to the reminder", assertNextAlert("firing").Sub(firedAt).Truncate(time.Hour), 6*time.Hour)
		testutil.RequireValue(c.CloseCondition(t.Context(), "alert", "site-1", tidings.Closing{}))(t)
		assertNextAlert("resolved")
	})
}

func TestMosaicdeck_PersistentFailure_RetriesThreeTimes(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	c := newCustomer(t, s, "mosaicdeck")
	id := exhaustRetries(t, s, c, time.Minute, 5*time.Minute, 30*time.Minute)
	for i, attempt := range c.waitForAttempts(id, 4).Attempts {
		signedAt, _ := parseSignatureHeader(c.assertSigned(c.receiver.ListRequests()[i]).Header.Get("Mosaicdeck-Signature"))
		testutil.AssertEqual(t, "signed timestamp", signedAt, fmt.Sprint(attempt.StartedAt.Unix()))
	}
}

func TestMosaicdeck_TestDelivery_HasAllSevenFields(t *testing.T) {
	t.Parallel()
	c := newCustomer(t, st.StartServer(t), "mosaicdeck")
	id := c.sendTestDelivery(tidings.Test{}).ID
	body := c.assertSigned(c.receiver.WaitForRequest()).Body
	testutil.AssertEqual(t, "body", string(body), fmt.Sprintf(`{"id":%q,"rule":"site_down","site":null,"state":"test",`+
		`"summary":"This is a test alert. Nothing is wrong.","url":"https://example.com/","at":%q}`, id, getJSONString(t, body, "at")))
}

func TestMosaicdeck_Delivery_MatchesPublishedVector(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t, func(c *server.Config) { c.Now = func() time.Time { return time.Unix(1759000000, 0) } },
		st.WithCatalog(t, "profiles: {short: {extends: mosaicdeck, event: {id: $id, rule: $data.rule, state: $data.state}, receiver: {deduplicate: [id]}}}"))
	c := newCustomer(t, s, "short")
	c.applyChange(tidings.DestinationChange{URL: new(c.receiver.URL + "/hooks/sitedeck"), SigningSecret: new("whs_test_3c8e1f5a9b2d4e6f7a8b9c0d1e2f3a4b")})
	c.publishEvent(tidings.Event{ID: "ae_01J9Z", Data: []byte(`{"rule":"site_down","state":"firing"}`)})
	testutil.AssertEqual(t, "signature", c.receiver.WaitForRequest().Header.Get("Mosaicdeck-Signature"),
		"t=1759000000,v1=a2b19d229a88960c487cbb054ced7af7a6adce1b0ddeb40c06c5496f82a545a6")
}

func TestMosaicdeck_ChatURLToken_IsNeverExposed(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	c := newCustomer(t, s, "mosaicdeck")
	channels := map[tidings.Kind]*chattest.Service{tidings.Slack: chattest.NewSlack(t), tidings.Discord: chattest.NewDiscord(t)}
	var exposedText string
	for kind, channel := range channels {
		exposedText += s.SendRequest("POST /v1/destinations?tenant=mosaicdeck", fmt.Sprintf(`{"kind":%q,"url":%q}`, kind, channel.URL)).Body
	}
	testutil.RequireValue(c.Report(t.Context(), "alert", "site-1", siteDownReport))(t)
	exposedText += s.SendRequest("GET /v1/destinations", "").Body
	for kind, channel := range channels {
		if message := channel.WaitForMessages(1)[0].Text; !strings.Contains(message, "HTTP 500") || !strings.Contains(message, "https://app.example/w/1") {
			t.Errorf("kind=%s: message=%q, expected the summary and URL", kind, message)
		}
		testutil.AssertEqual(t, "responses contain the host", strings.Contains(exposedText, fmt.Sprintf(`"host":%q`, strings.Split(channel.URL, "/")[2])), true)
	}
	s.StopGracefully()
	for _, file := range testutil.RequireValue(filepath.Glob(filepath.Join(s.Config.Data, "*")))(t) {
		exposedText += string(testutil.RequireValue(os.ReadFile(file))(t))
	}
	testutil.AssertEqual(t, "a response, the log or a data file contains the URL's token", strings.Contains(exposedText+s.GetLog(), chattest.Token), false)
}
