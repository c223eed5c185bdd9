package upgrade

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/fixturetest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

const (
	sqliteFixturePath   = "testdata/format-1.sqlite.db.gz"
	postgresFixturePath = "testdata/format-1.postgres.sql.gz"
)

// A recording holds the credentials and responses that the released binary returned while it created a fixture.
type recording struct {
	RecordedAt            time.Time         `json:"recordedAt"`
	APIKeys               map[string]string `json:"apiKeys"`               // by role, and "revoked"
	SigningSecrets        map[string]string `json:"signingSecrets"`        // by destination id
	PreviousSigningSecret string            `json:"previousSigningSecret"` // of the destination "ordered"
	AdminSessionCookie    string            `json:"adminSessionCookie"`
	PortalSessionCookie   string            `json:"portalSessionCookie"`
	PortalLink            string            `json:"portalLink"`
	RedeemedPortalLink    string            `json:"redeemedPortalLink"`
	OpenConditionID       string            `json:"openConditionId"`
	FeedCursor            string            `json:"feedCursor"`  // at the end of the feed of the tenant acme
	SuccessRate           string            `json:"successRate"` // on the console's overview page
	IdempotentRequests    []exchange        `json:"idempotentRequests"`
	Reads                 []exchange        `json:"reads"`
}

// An exchange is an API request and its recorded response.
type exchange struct {
	RequestLine    string         `json:"request"`
	KeyName        string         `json:"keyName"` // an index into APIKeys; empty for the admin key
	IdempotencyKey string         `json:"idempotencyKey"`
	RequestBody    string         `json:"body"`
	Status         int            `json:"status"`
	ResponseBody   jsontext.Value `json:"response"`
}

// A fixture is the current server, running on its own copy of a format-1 database.
type fixture struct {
	recording
	server   *servertest.Server
	client   *tidings.Client // for the tenant acme
	receiver *servertest.Receiver
}

func runOnEachFixture(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		dataDirectory := fixturetest.ExtractSQLite(t, sqliteFixturePath)
		test(t, startFixture(t, "testdata/format-1.sqlite.json", servertest.WithDataDirectory(dataDirectory)))
	})
	t.Run("postgres", func(t *testing.T) {
		databaseURL := fixturetest.RestorePostgres(t, postgresFixturePath)
		test(t, startFixture(t, "testdata/format-1.postgres.json", servertest.WithDatabase(databaseURL)))
	})
}

func startFixture(t *testing.T, recordingPath string, databaseOption servertest.Option) *fixture {
	f := &fixture{receiver: servertest.NewReceiver(t)}
	testutil.RequireNoError(t, json.Unmarshal(testutil.RequireValue(os.ReadFile(recordingPath))(t), &f.recording))
	f.receiver.SetHandler(writeSuccessResponse)
	// The clock resumes at RecordedAt, so that no session, secret overlap or retention period has expired.
	f.server = servertest.StartServer(t, databaseOption, servertest.WithStartTime(f.RecordedAt), routeEgressTo(f.receiver))
	f.client = f.server.Client.For("acme")
	return f
}

// routeEgressTo sends every outbound connection to receiver, regardless of the host and port in the stored URL.
func routeEgressTo(receiver *servertest.Receiver) servertest.Option {
	return func(c *server.Config) {
		c.Egress.ResolveHost = func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		}
		c.Egress.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, strings.TrimPrefix(receiver.URL, "http://"))
		}
	}
}

func writeSuccessResponse(w http.ResponseWriter, r servertest.Request) {
	body := "ok"
	if r.Target == "/token" {
		w.Header().Set("Content-Type", "application/json")
		body = `{"access_token":"access-token","token_type":"Bearer","expires_in":3600}`
	}
	_, _ = io.WriteString(w, body)
}

// waitForRequests returns the first count requests for path. A webhook destination's path is "/" and its id.
func (f *fixture) waitForRequests(t *testing.T, path string, count int) []servertest.Request {
	t.Helper()
	var requests []servertest.Request
	testutil.WaitUntil(t, "the receiver has the expected number of requests for "+path, func() bool {
		requests = nil
		for _, request := range f.receiver.ListRequests() {
			if requestPath, _, _ := strings.Cut(request.Target, "?"); requestPath == path {
				requests = append(requests, request)
			}
		}
		return len(requests) >= count
	})
	return requests[:count]
}

func (f *fixture) resumeDestination(t *testing.T, id string) {
	t.Helper()
	testutil.RequireValue(f.client.ChangeDestination(t.Context(), id, tidings.DestinationChange{State: new(tidings.Active)}))(t)
}

func assertContains(t *testing.T, label, text, substring string) {
	t.Helper()
	if !strings.Contains(text, substring) {
		t.Errorf("%s does not contain %q: %.2000s", label, substring, text)
	}
}
