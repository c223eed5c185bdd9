package operations

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestTLS_CertificateFilesReplaced_ServesNewCertificate(t *testing.T) {
	t.Parallel()
	ca, directory := egresstest.NewCA(t), t.TempDir()
	chainPath, keyPath := filepath.Join(directory, "chain.pem"), filepath.Join(directory, "key.pem")
	// Like some secret stores, this replaces the file without changing its modification time.
	replaceFile := func(file, content string) {
		testutil.RequireNoError(t, os.WriteFile(file+".new", []byte(content), 0o600))
		testutil.RequireNoError(t, os.Chtimes(file+".new", time.Unix(1, 0), time.Unix(1, 0)))
		testutil.RequireNoError(t, os.Rename(file+".new", file))
	}
	first, second := ca.IssueCertificate("first.example"), ca.IssueCertificate("second.example")
	replaceFile(chainPath, first.PEM)
	replaceFile(keyPath, first.KeyPEM)
	s := st.StartServer(t, func(c *server.Config) { c.TLSCert, c.TLSKey = chainPath, keyPath })
	address, tlsConfig := strings.TrimPrefix(s.URL, "https://"), &tls.Config{RootCAs: ca.NewCertPool()}
	assertServedCertificate := func(name string) {
		t.Helper()
		conn := testutil.RequireValue(tls.Dial("tcp", address, tlsConfig))(t)
		defer conn.Close()
		if actual := conn.ConnectionState().PeerCertificates[0].Subject.CommonName; actual != name {
			t.Errorf("certificate common name=%s, expected %s", actual, name)
		}
	}
	s.Client.HTTP.Transport.(*http.Transport).TLSClientConfig = tlsConfig.Clone()
	st.PublishEvent(t, s.Client.For("acme"), tidings.Event{})
	assertServedCertificate("first.example")

	replaceFile(chainPath, second.PEM)
	assertServedCertificate("first.example")
	assertServedCertificate("first.example")
	replaceFile(keyPath, "\uFEFF"+strings.ReplaceAll(second.KeyPEM, "\n", "\r\n"))
	assertServedCertificate("second.example")

	// A load balancer's health check opens a connection and sends no data.
	probe := testutil.RequireValue(net.Dial("tcp", address))(t)
	defer probe.Close()
	testutil.RequireNoError(t, probe.(*net.TCPConn).CloseWrite())
	testutil.RequireValue(io.ReadAll(probe))(t)
	if log := s.GetLog(); strings.Count(log, "level=WARN") != 1 || !strings.Contains(log, "--tls-cert") {
		t.Errorf("expected one warning, about the mismatched certificate and key:\n%s", log)
	}

	s.StopGracefully()
	replaceFile(keyPath, first.KeyPEM)
	_, err := server.OpenServer(t.Context(), s.Config)
	assertErrorContains(t, err, "--tls-cert and --tls-key")
}

func TestPublishRate_LimitExceeded_Returns429PerTenant(t *testing.T) {
	t.Parallel()
	var unixSeconds atomic.Int64 // the clock advances only when the test adds to it
	unixSeconds.Store(time.Now().Unix())
	s := st.StartServer(t, func(c *server.Config) {
		c.Limits.PublishRate, c.Now = 5, func() time.Time { return time.Unix(unixSeconds.Load(), 0) }
	})
	countAcceptedEvents := func(tenant string) (count int) {
		for range 8 {
			switch response := s.SendRequest("POST /v1/events?tenant="+tenant, publishBody); {
			case response.Status == http.StatusAccepted:
				count++
			case response.Status != http.StatusTooManyRequests || response.Header.Get("Retry-After") == "" || !strings.Contains(response.Body, "rate_limited"):
				t.Fatalf("publish response=%v, expected 202, or 429 rate_limited with Retry-After", response)
			}
		}
		return count
	}
	if countA, countB := countAcceptedEvents("a"), countAcceptedEvents("b"); countA != 5 || countB != 5 || len(readFeedIDs(t, s.Client.For("a"), "")) != 5 {
		t.Errorf("accepted %d and %d events, expected 5 accepted and stored for each tenant", countA, countB)
	}
	unixSeconds.Add(1)
	if actual := countAcceptedEvents("a"); actual != 5 {
		t.Errorf("accepted %d events after 1s, expected 5", actual)
	}

	batch := slices.Repeat([]tidings.Event{{Type: "a", Data: []byte(`{}`)}}, 20)
	testutil.RequireValue(s.Client.For("c").PublishBatch(t.Context(), batch))(t)
	unixSeconds.Add(3)
	countAt3s := countAcceptedEvents("c")
	unixSeconds.Add(1)
	if countAt4s := countAcceptedEvents("c"); countAt3s != 0 || countAt4s != 5 {
		t.Errorf("after a batch of 20 events, accepted %d at 3s and %d at 4s, expected 0 and 5", countAt3s, countAt4s)
	}

	s.Config.Limits.PublishRate = server.GetDefaultSettings().Limits.PublishRate
	s.RestartServer()
	if actual := countAcceptedEvents("a"); actual != 8 {
		t.Errorf("accepted %d events with the default PublishRate, expected 8", actual)
	}
}

func TestPublicURL_PathPrefix_AppliesToRoutesAndLinks(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t, func(c *server.Config) { c.PublicURL = "https://example.com/web/hooks/" })
	// A reverse proxy may or may not strip the path prefix.
	for _, prefix := range []string{"/web/hooks", ""} {
		client := tidings.NewClient(s.URL+prefix, st.AdminKey).For("acme")
		t.Cleanup(client.HTTP.CloseIdleConnections)
		testutil.RequireValue(client.Report(t.Context(), "coverage", "a/b c", tidings.Report{Data: []byte(`{"status":"lagging"}`)}))(t)
		if link := testutil.RequireValue(client.CreatePortalLink(t.Context()))(t).URL; !strings.HasPrefix(link, "https://example.com/web/hooks/sign-in/") {
			t.Errorf("portal link=%s, expected it to be under PublicURL", link)
		}
		if actual := s.SendRequest("GET "+prefix+"/readyz", "").Status; actual != http.StatusOK {
			t.Errorf("%s/readyz status=%d, expected 200", prefix, actual)
		}
	}
	if conditions := testutil.CollectAll(t, s.Client.For("acme").ConditionRecords(t.Context(), tidings.ConditionQuery{})); len(conditions) != 1 || conditions[0].Key != "a/b c" {
		t.Errorf("conditions=%+v, expected one condition with the key \"a/b c\"", conditions)
	}
	if actual := s.SendRequest("GET /web/hooks", "").Header.Get("Location"); actual != "/web/hooks/" {
		t.Errorf("Location for /web/hooks=%q, expected /web/hooks/", actual)
	}
	page := s.SendRequest("GET /web/hooks/sign-in", "").Body
	links := regexp.MustCompile(`(?:href|src|action)="(/[^"]*)"`).FindAllStringSubmatch(page, -1)
	if len(links) == 0 {
		t.Errorf("the sign-in page has no links: %s", page)
	}
	for _, link := range links {
		if actual := s.SendRequest("GET "+link[1], "").Status; !strings.HasPrefix(link[1], "/web/hooks/") || actual != http.StatusOK {
			t.Errorf("link %s has status %d, expected a path under /web/hooks/ with status 200", link[1], actual)
		}
	}
	if actual := s.SendRequest("GET /web/hooksx/v1/keys", "").Status; actual == http.StatusOK {
		t.Error("/web/hooksx/v1/keys returned 200, expected it not to match the prefix /web/hooks")
	}
}
