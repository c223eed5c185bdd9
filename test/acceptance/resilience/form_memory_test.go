package resilience

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestConsoleForm_UploadStalls_IsChargedForReceivedBytesUntilDisconnect(t *testing.T) {
	const declaredBytes, sentBytes = 512 << 10, 100_000
	s := servertest.StartServer(t)
	waitForUsage := func(expected int) {
		t.Helper()
		sample := fmt.Sprintf("tidings_resource_usage{resource=\"form_memory\"} %d\n", expected)
		testutil.WaitUntil(t, sample, func() bool { return strings.Contains(s.SendRequest("GET /metrics", "").Body, sample) })
	}
	host := strings.TrimPrefix(s.URL, "http://")
	conn := testutil.RequireValue(net.Dial("tcp", host))(t)
	defer conn.Close()
	testutil.RequireValue(fmt.Fprintf(conn, "POST /sign-in HTTP/1.1\r\nHost: %s\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: %d\r\n\r\n%s",
		host, declaredBytes, strings.Repeat("x", sentBytes)))(t)
	waitForUsage(4 * sentBytes)
	testutil.RequireNoError(t, conn.Close())
	waitForUsage(0)
}
