package contracts

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// blockEgress allows no private network, resolves every name to a private address, and fails the test on any dial.
func blockEgress(t *testing.T) st.Option {
	return func(c *server.Config) {
		c.AllowNetwork = nil
		c.Egress.ResolveHost = func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
		}
		c.Egress.DialContext = func(_ context.Context, _, address string) (net.Conn, error) {
			t.Errorf("unexpected dial to address=%s", address)
			return nil, errors.New("dialing is disabled in this test")
		}
	}
}

func TestDestinationURL_NotPublicHTTPS_IsRejectedOrBlocked(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t, blockEgress(t), func(c *server.Config) { c.Profile = "mosaic" })
	c := &customer{Client: s.Client.For("acme"), t: t}
	createDestination := func(url string) (tidings.Destination, error) {
		return c.CreateDestination(t.Context(), tidings.NewDestination{URL: &url})
	}
	c.Destination = testutil.RequireValue(createDestination("https://rebinds.example/hook"))(t)
	for _, url := range []string{"http://hooks.example/", "https://user:password@hooks.example/", "https://[2606:4700::1111]/", "https://[::1]/",
		"https://127.0.0.1/", "https://localhost/", "https://10.0.0.1/", "https://172.16.0.1/", "https://192.168.0.1/"} {
		_, err := createDestination(url)
		assertProblem(t, err, http.StatusUnprocessableEntity, tidings.CodeUnsafeURL, "url")
		_, err = c.ChangeDestination(t.Context(), c.ID, tidings.DestinationChange{URL: &url})
		assertProblem(t, err, http.StatusUnprocessableEntity, tidings.CodeUnsafeURL, "url")
	}
	for _, delivery := range []tidings.Delivery{c.waitForFailure(c.publishEvent(tidings.Event{})), c.sendTestDelivery(tidings.Test{})} {
		testutil.AssertEqual(t, "reason", delivery.Reason, tidings.UnsafeURL)
		testutil.AssertEqual(t, "failure", delivery.LastFailure, tidings.FailureBlocked)
	}
}

func TestDelivery_StoredURLNoLongerAllowed_SendsNoRequest(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c := newCustomer(t, s, "mosaic")
		c.receiver.SetStatus(http.StatusInternalServerError)
		id := c.publishEvent(tidings.Event{})
		dueAt := c.waitForAttempts(id, 1).NextAttemptAt
		blockEgress(t)(&s.Config)
		c.restartServer(s)
		advanceClockTo(t, s, dueAt)
		testutil.AssertEqual(t, "reason of the retry", c.waitForFailure(id).Reason, tidings.UnsafeURL)
		testutil.AssertEqual(t, "reason of a test", c.sendTestDelivery(tidings.Test{}).Reason, tidings.UnsafeURL)
		testutil.AssertEqual(t, "attempt count", c.waitForAttempts(id, 1).AttemptCount, 1)
	})
}

func (c *customer) restartServer(s *st.Server) {
	c.t.Helper()
	s.RestartServer()
	c.Client = s.Client.For(c.Destination.Tenant)
}

func TestDelivery_TamperedDestinationRow_SendsNoRequest(t *testing.T) {
	t.Parallel()
	url := pgtest.CreateDatabase(t)
	s := st.StartServer(t, st.WithDatabase(url))
	db := testutil.RequireValue(pgx.Connect(t.Context(), url))(t)
	defer db.Close(t.Context())
	tamperingSQL := map[*customer]string{newCustomer(t, s, "mosaic"): `credentials = 'junk'`,
		newCustomer(t, s, "foreshock"): `options = '{"ordered":true}'`, newCustomer(t, s, "mosaicdeck"): `profile = 'github'`}
	for c, change := range tamperingSQL {
		c.applyChange(tidings.DestinationChange{State: new(tidings.Paused)})
		c.publishEvent(tidings.Event{ID: "pending"})
		testutil.RequireValue(db.Exec(t.Context(), `UPDATE destinations SET state = 'active', `+change+` WHERE public_id = $1`, c.ID))(t)
	}
	s.RestartServer()
	for c, change := range tamperingSQL {
		c.Client = s.Client.For(c.Destination.Tenant)
		testutil.AssertEqual(t, change, c.waitForFailure("pending").Reason, tidings.DestinationCorrupt)
		testutil.AssertEqual(t, "request count", len(c.receiver.ListRequests()), 0)
	}
}

func TestDestinationURL_Normalized_SignedTargetEqualsReceivedTarget(t *testing.T) {
	t.Parallel()
	c := newCustomer(t, st.StartServer(t), "mosaicdeck")
	var targets []string
	for suffix, expected := range map[string]string{
		"": "/", "?a=1": "/?a=1", "/a?": "/a", "/a/../b/./c": "/b/c", "/a/%2e%2E/b": "/b", "/a//b/": "/a//b/", "/a%2Fb": "/a%2Fb",
		"/b c?x='y'": "/b%20c?x=%27y%27", "/é?q=é": "/%C3%A9?q=%C3%A9", `/a\b`: "/a%5Cb", `/{a}|^"?<b>`: "/%7Ba%7D%7C%5E%22?%3Cb%3E", "/a?b=1&a=+": "/a?b=1&a=+",
	} {
		testutil.AssertEqual(t, "stored URL", c.applyChange(tidings.DestinationChange{URL: new(c.receiver.URL + suffix)}).URL, c.receiver.URL+expected)
		testutil.AssertEqual(t, "received target", c.assertSigned(c.deliverEvent()).Target, expected)
		targets = append(targets, expected)
	}
	for _, suffix := range []string{"//a", "/a#b", "/100%", "/a?b=%zz", "/a\nb"} {
		_, err := c.ChangeDestination(t.Context(), c.ID, tidings.DestinationChange{URL: new(c.receiver.URL + suffix)})
		assertProblem(t, err, http.StatusUnprocessableEntity, tidings.CodeInvalid, "url")
	}
	for program, script := range map[string][]string{
		"node":    {"-e", `for (const t of process.argv.slice(1)) { const u = new URL(t, "https://placeholder"); console.log(u.pathname + u.search) }`},
		"python3": {"-c", "import sys, urllib.parse as p\nfor t in sys.argv[1:]: print(p.urlunsplit(('', '') + p.urlsplit(t)[2:4] + ('',)))"},
	} {
		t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil {
				t.Skip(err)
			}
			parsed := testutil.RequireValue(exec.Command(program, append(script, targets...)...).Output())(t)
			testutil.AssertEqual(t, "parsed targets", strings.Join(strings.Fields(string(parsed)), " "), strings.Join(targets, " "))
		})
	}
}

func TestDestinationURL_Discord_LengthLimitAppliesToSentURL(t *testing.T) {
	t.Parallel()
	s, receiver := st.StartServer(t), st.NewReceiver(t)
	c := &customer{Client: s.Client.For("acme"), t: t}
	createDestination := func(length int) (tidings.Destination, error) {
		url := receiver.URL + "/api/webhooks/1/"
		url += strings.Repeat("t", length-len(url))
		return c.CreateDestination(t.Context(), tidings.NewDestination{Kind: tidings.Discord, URL: &url})
	}
	maxURLLength := 2048 - len("/v10?wait=true")
	_, err := createDestination(maxURLLength + 1)
	assertProblem(t, err, http.StatusUnprocessableEntity, tidings.CodeInvalid, "url")
	c.Destination = testutil.RequireValue(createDestination(maxURLLength))(t)
	testutil.AssertEqual(t, "state", c.sendTestDelivery(tidings.Test{}).State, tidings.Succeeded)
	testutil.AssertEqual(t, "URL length", len(receiver.URL+receiver.WaitForRequest().Target), 2048)
}
