package egress

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil"
)

func TestGetIdleTimeout_KeepAliveHeader_SubtractsMargin(t *testing.T) {
	for value, expected := range map[string]time.Duration{
		"timeout=5": 4 * time.Second, "max=100, Timeout = 60": 59 * time.Second, `timeout="1"`: time.Second / 2, "timeout=0": 0,
		"timeout=600": maxIdleTimeout, "timeout=99999999999": maxIdleTimeout, "timeout=-1": maxIdleTimeout, "max=5": maxIdleTimeout, "": maxIdleTimeout,
	} {
		testutil.AssertEqual(t, value, new(hostState).getIdleTimeout(http.Header{"Keep-Alive": {value}}, time.Now), expected)
	}
}

func TestGetIdleTimeout_LearnedTimeout_AppliesUntilItExpires(t *testing.T) {
	var host hostState
	now := time.Now()
	getTime := func() time.Time { return now }
	host.learnIdleTimeout(time.Millisecond, now)
	testutil.AssertEqual(t, "after a close without idle time", host.getIdleTimeout(nil, getTime), maxIdleTimeout)
	host.learnIdleTimeout(5*time.Second, now)
	testutil.AssertEqual(t, "with a longer hint", host.getIdleTimeout(http.Header{"Keep-Alive": {"timeout=60"}}, getTime), 4*time.Second)
	now = now.Add(learnedTimeoutTTL)
	testutil.AssertEqual(t, "after learnedTimeoutTTL", host.getIdleTimeout(nil, getTime), maxIdleTimeout)
}

func TestSendRequest_IdleConnectionClosedOnArrival_ShortensIdleTimeout(t *testing.T) {
	for name, closeConnection := range map[string]func(http.ResponseWriter){
		"no response": func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
		"status 408": func(w http.ResponseWriter) {
			w.Header().Set("Connection", "close")
			w.WriteHeader(http.StatusRequestTimeout)
		},
	} {
		t.Run(name, func(t *testing.T) {
			var requestCount atomic.Int64
			server := startServer(t, func(w http.ResponseWriter, _ *http.Request) {
				if requestCount.Add(1) == 2 {
					closeConnection(w)
				}
			})
			c := newClient(t, Config{AllowedNetworks: loopbackNetworks})
			assertStatus(t, sendEmptyObject(t, newTarget(t, c, server.URL, nil)), http.StatusOK)
			idleSince := time.Now() // net/http measures the idle time on the system clock
			testutil.WaitUntil(t, "minLearnedIdleTime has elapsed", func() bool { return time.Since(idleSince) > minLearnedIdleTime })
			testutil.AssertEqual(t, "IsStaleConnection", sendEmptyObject(t, newTarget(t, c, server.URL, nil)).IsStaleConnection, true)
			assertStatus(t, sendEmptyObject(t, newTarget(t, c, server.URL, nil)), http.StatusOK)
			testutil.WaitUntil(t, "the client has closed the next connection", func() bool { return server.CountOpenConnections() == 0 })
		})
	}
}
