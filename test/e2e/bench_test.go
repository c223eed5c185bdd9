package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/cli/bench"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// A benchRun is a short run of tidings bench.
type benchRun struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func startBench(t *testing.T, serverURL, flags string) *benchRun {
	t.Helper()
	run := &benchRun{Cmd: binarytest.NewCommand(t, strings.Fields("bench --duration 300ms --tenants 3 --publishers 4 "+flags)...)}
	run.Env = append(run.Env, "TIDINGS_URL="+serverURL, "TIDINGS_KEY="+servertest.AdminKey)
	run.Stdout, run.Stderr = &run.stdout, &run.stderr
	testutil.RequireNoError(t, run.Start())
	t.Cleanup(func() { _ = run.Process.Kill() }) // fails if the process has already exited
	return run
}

// assertExit waits for the process, and checks its exit code and that stderr contains expectedStderr.
func (r *benchRun) assertExit(t *testing.T, expectedCode int, expectedStderr string) *benchRun {
	t.Helper()
	if err := r.Wait(); r.ProcessState.ExitCode() != expectedCode || !strings.Contains(r.stderr.String(), expectedStderr) {
		t.Fatalf("%v: %v, expected exit code %d and %q\n%s%s", r.Args[1:], err, expectedCode, expectedStderr, &r.stderr, &r.stdout)
	}
	return r
}

func (r *benchRun) parseResult(t *testing.T) (result bench.Result) {
	t.Helper()
	testutil.RequireNoError(t, json.Unmarshal(r.stdout.Bytes(), &result))
	return result
}

func assertTenantNames(t *testing.T, client *tidings.Client, expected ...string) {
	t.Helper()
	var names []string
	for _, tenant := range testutil.CollectAll(t, client.Tenants(t.Context(), tidings.TenantQuery{})) {
		names = append(names, tenant.Name)
	}
	if strings.Join(names, " ") != strings.Join(expected, " ") {
		t.Errorf("tenants=%q, expected %q", names, expected)
	}
}

func TestBench_EachWorkload_CountsEveryDelivery(t *testing.T) {
	t.Parallel()
	binarytest.RunOnEachDatabase(t, func(t *testing.T, s *binarytest.Server) {
		servertest.PublishEvent(t, s.Client.For("bench-mine"), tidings.Event{})
		for _, testCase := range []struct {
			flags, profile, protocol string
			fanout                   int
		}{
			{"--fanout 2 --batch 5 --size 4KiB", "standard", "HTTP/1.1", 2},
			{"--conditions --profile mosaicdeck --protocol http2", "mosaicdeck", "HTTP/2.0", 1},
			{"--rate 50 --hung 2 --delay 30ms --profile standard-ed25519 --protocol https", "standard-ed25519", "HTTP/1.1", 1},
		} {
			r := startBench(t, s.URL, "--json "+testCase.flags).assertExit(t, 0, "").parseResult(t)
			if r.Published == 0 || r.Delivered != r.Published*testCase.fanout || r.Duplicates+r.FailedEvents > 0 ||
				r.Profile != testCase.profile || r.Protocol != testCase.protocol || r.ArrivalLatency.P50 <= 0 || r.PublishLatency.P99 <= 0 {
				t.Errorf("flags=%q: unexpected result %+v", testCase.flags, r)
			}
			if strings.Contains(testCase.flags, "--rate") && r.Published+r.Unsent != 15 {
				t.Errorf("flags=%q: published=%d, unsent=%d, expected a sum of 15", testCase.flags, r.Published, r.Unsent)
			}
		}
		assertTenantNames(t, s.Client, "bench-mine")
	})
}

// startFaultProxy starts a reverse proxy to s whose handleRequest can inject faults, and returns its URL.
func startFaultProxy(t *testing.T, s *binarytest.Server, handleRequest func(w http.ResponseWriter, r *http.Request, upstream http.Handler)) string {
	upstream := httputil.NewSingleHostReverseProxy(testutil.RequireValue(url.Parse(s.URL))(t))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handleRequest(w, r, upstream) }))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func TestBench_Hosts_DeliversToEachHost(t *testing.T) {
	t.Parallel()
	const hostCount, tenantCount, fanout = 6, 6, 2
	s := binarytest.StartServer(t)
	for _, protocol := range []string{"http", "https", "http2"} {
		var mu sync.Mutex
		destinationCountByHost := map[string]int{}
		proxyURL := startFaultProxy(t, s, func(w http.ResponseWriter, r *http.Request, upstream http.Handler) {
			if r.URL.Path == "/v1/destinations" {
				var body bytes.Buffer
				var destination struct{ URL string }
				if err := json.NewDecoder(io.TeeReader(r.Body, &body)).Decode(&destination); err != nil {
					t.Error(err)
				}
				r.Body = io.NopCloser(io.MultiReader(&body, r.Body))
				host, _, _ := strings.Cut(destination.URL, "/bench-")
				mu.Lock()
				destinationCountByHost[host]++
				mu.Unlock()
			}
			upstream.ServeHTTP(w, r)
		})
		// One publisher per tenant: each destination receives an event, even if the run ends after one request of each.
		flags := fmt.Sprintf("--json --protocol %s --hosts %d --tenants %d --publishers %[3]d --fanout %d", protocol, hostCount, tenantCount, fanout)
		r := startBench(t, proxyURL, flags).assertExit(t, 0, "").parseResult(t)
		if r.Published < tenantCount || r.Delivered != r.Published*fanout || r.Connections < hostCount {
			t.Errorf("protocol=%s: result=%+v, expected deliveries to all destinations over at least %d connections", protocol, r, hostCount)
		}
		mu.Lock()
		if !slices.Equal(slices.Collect(maps.Values(destinationCountByHost)), slices.Repeat([]int{tenantCount * fanout / hostCount}, hostCount)) {
			t.Errorf("protocol=%s: destinationCountByHost=%v, expected %d hosts with equal counts", protocol, destinationCountByHost, hostCount)
		}
		mu.Unlock()
	}
}

func TestBench_Idempotent_SendsDistinctKeyWithEachPublish(t *testing.T) {
	t.Parallel()
	s := binarytest.StartServer(t)
	for _, flags := range []string{"", "--idempotent", "--idempotent --batch 3"} {
		var keys sync.Map
		var requestCount, distinctKeyCount atomic.Int64
		proxyURL := startFaultProxy(t, s, func(w http.ResponseWriter, r *http.Request, upstream http.Handler) {
			if strings.HasPrefix(r.URL.Path, "/v1/events") {
				requestCount.Add(1)
				key := r.Header.Get("Idempotency-Key")
				if _, isDuplicate := keys.LoadOrStore(key, true); key != "" && !isDuplicate {
					distinctKeyCount.Add(1)
				}
			}
			upstream.ServeHTTP(w, r)
		})
		startBench(t, proxyURL, flags).assertExit(t, 0, "")
		expectedKeyCount := requestCount.Load()
		if flags == "" {
			expectedKeyCount = 0
		}
		if requestCount.Load() < 2 || distinctKeyCount.Load() != expectedKeyCount {
			t.Errorf("flags=%q: %d requests had %d distinct keys, expected %d", flags, requestCount.Load(), distinctKeyCount.Load(), expectedKeyCount)
		}
	}
}

func TestBench_InjectedFault_ReportsFault(t *testing.T) {
	t.Parallel()
	s := binarytest.StartServer(t)
	injectAtFirstPublish := func(fault func(http.ResponseWriter, *http.Request, http.Handler)) string {
		var isInjected atomic.Bool
		return startFaultProxy(t, s, func(w http.ResponseWriter, r *http.Request, upstream http.Handler) {
			if r.URL.Path == "/v1/events" && !isInjected.Swap(true) {
				fault(w, r, upstream)
			} else {
				upstream.ServeHTTP(w, r)
			}
		})
	}
	t.Run("loss", func(t *testing.T) {
		proxyURL := injectAtFirstPublish(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			_, _ = io.Copy(io.Discard, r.Body) // discards the event
			w.WriteHeader(http.StatusAccepted)
		})
		output := startBench(t, proxyURL, "--wait 2s").assertExit(t, 1, "were not received").stdout.String()
		if !regexp.MustCompile(`(?m)^Lost +[1-9]`).MatchString(output) {
			t.Errorf("expected a nonzero Lost count in:\n%s", output)
		}
	})
	t.Run("publish failure", func(t *testing.T) {
		var publishCount atomic.Int32
		proxyURL := startFaultProxy(t, s, func(w http.ResponseWriter, r *http.Request, upstream http.Handler) {
			if r.URL.Path == "/v1/events" && publishCount.Add(1) == 2 {
				w.WriteHeader(http.StatusServiceUnavailable)
			} else {
				upstream.ServeHTTP(w, r)
			}
		})
		if r := startBench(t, proxyURL, "--json").assertExit(t, 0, "").parseResult(t); r.FailedEvents != 1 || !strings.Contains(r.FirstPublishError, "503") {
			t.Errorf("result=%+v, expected one event that failed with 503", r)
		}
	})
	t.Run("rotated secret", func(t *testing.T) {
		proxyURL := injectAtFirstPublish(func(w http.ResponseWriter, r *http.Request, upstream http.Handler) {
			if _, err := s.Client.For(r.URL.Query().Get("tenant")).RotateSecret(r.Context(), "0", tidings.Rotation{}); err != nil {
				t.Error(err)
			}
			upstream.ServeHTTP(w, r)
		})
		startBench(t, proxyURL, "--profile mosaic --wait 2s").assertExit(t, 1, "failed signature verification")
	})
	assertTenantNames(t, s.Client)
}

func TestBench_Interrupted_DeletesTenants(t *testing.T) {
	t.Parallel()
	s := binarytest.StartServer(t)
	for _, testCase := range []struct {
		flags      string
		hasStarted func() bool
	}{
		{"--tenants 100000", func() bool {
			return len(testutil.CollectAll(t, s.Client.Tenants(t.Context(), tidings.TenantQuery{}))) > 20
		}},
		{"--duration 1h", func() bool {
			for _, err := range s.Client.Events(t.Context(), tidings.EventQuery{}) {
				return err == nil
			}
			return false
		}},
	} {
		run := startBench(t, s.URL, testCase.flags)
		testutil.WaitUntil(t, "the benchmark has started", testCase.hasStarted)
		testutil.RequireNoError(t, run.Process.Signal(os.Interrupt))
		run.assertExit(t, 130, "")
		assertTenantNames(t, s.Client)
	}
}

func TestBench_InvalidConfiguration_ReportsRequiredSetting(t *testing.T) {
	t.Parallel()
	publicOnlyServer := servertest.StartServer(t, func(config *server.Config) { config.AllowNetwork = nil })
	startBench(t, publicOnlyServer.URL, "").assertExit(t, 1, "start it with --allow-network 127.0.0.1/32")
	assertTenantNames(t, publicOnlyServer.Client)

	catalog := servertest.WithCatalog(t, "profiles:\n  own:\n    extends: foreshock\n")
	s := servertest.StartServer(t, catalog)
	startBench(t, s.URL, "--profile own").assertExit(t, 1, "--catalog")
	startBench(t, s.URL, "--profile own --catalog "+s.Config.Catalog).assertExit(t, 0, "")
	startBench(t, s.URL, "--receiver-url "+servertest.NewReceiver(t).URL).assertExit(t, 1, "did not reach the receiver")
	startBench(t, s.URL, "--size 2MiB").assertExit(t, 3, "too_large")
	for _, flags := range []string{"--batch 2 --conditions", "--tenants 0", "--size 10", "--rate NaN", "--listen :0", "--receiver-url here",
		"--idempotent --conditions", "--hosts 0", "--hosts 4", "--hosts 2 --receiver-url http://127.0.0.1:9000", "--hosts 2 --listen 127.0.0.1:9000"} {
		startBench(t, s.URL, flags).assertExit(t, 2, strings.Fields(flags)[0])
	}
	assertTenantNames(t, s.Client)
}

func TestBench_FanoutAboveDefaultLimit_RaisesMaxDestinations(t *testing.T) {
	t.Parallel()
	s := servertest.StartServer(t, func(config *server.Config) { config.Limits.MaxDestinations = 1 })
	startBench(t, s.URL, "--fanout 2").assertExit(t, 0, "")
	assertTenantNames(t, s.Client)
}
