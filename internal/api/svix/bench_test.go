package svix_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

const (
	benchmarkConnections = 64
	benchmarkRounds      = 10
)

// BenchmarkPublish sends b.N events of 1 KB through each API, in alternating rounds, and reports both rates and their ratio.
// Each event is routed to one paused destination, so that deliveries do not hide a difference.
func BenchmarkPublish(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		for _, isIdempotent := range []bool{true, false} { // Svix's SDKs always send an idempotency key
			b.Run(fmt.Sprintf("%s/idempotent=%t", database, isIdempotent), func(b *testing.B) {
				var options []st.Option
				if database == "postgres" {
					options = append(options, st.WithDatabase(pgtest.CreateDatabase(b)))
				}
				compareAPIs(b, st.StartServer(b, options...), isIdempotent)
			})
		}
	}
}

func compareAPIs(b *testing.B, s *st.Server, isIdempotent bool) {
	app := newAPIClient(b, s).createApplication("acme")
	testutil.RequireValue(s.Client.For(app.ID).CreateDestination(b.Context(), tidings.NewDestination{URL: &st.NewReceiver(b).URL, State: new(tidings.Paused)}))(b)
	load := publishLoad{b: b, address: strings.TrimPrefix(s.URL, "http://"), isIdempotent: isIdempotent}
	payload, eventCount := `{"text":"`+strings.Repeat("x", 1000)+`"}`, max(1, b.N/benchmarkRounds)
	var nativeDuration, svixDuration time.Duration
	rounds := [2]func(){
		func() {
			nativeDuration += load.publishEvents("/v1/events?tenant="+app.ID, `{"type":"a","data":`+payload+`}`, eventCount)
		},
		func() {
			svixDuration += load.publishEvents("/api/v1/app/acme/msg?with_content=false", `{"eventType":"a","payload":`+payload+`}`, eventCount)
		},
	}
	for i := range benchmarkRounds {
		rounds[i%2]()
		rounds[1-i%2]()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(eventCount*benchmarkRounds)/nativeDuration.Seconds(), "native-events/s")
	b.ReportMetric(float64(eventCount*benchmarkRounds)/svixDuration.Seconds(), "svix-events/s")
	b.ReportMetric(nativeDuration.Seconds()/svixDuration.Seconds(), "svix/native")
}

// A publishLoad writes requests directly to sockets, because an HTTP client would take much of the CPU from the server.
type publishLoad struct {
	b            *testing.B
	address      string
	isIdempotent bool
	keyCount     atomic.Int64
}

func (l *publishLoad) publishEvents(target, body string, eventCount int) time.Duration {
	head := fmt.Sprintf("POST %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n", target, l.address, st.AdminKey, len(body))
	var sentCount atomic.Int64
	var group sync.WaitGroup
	startedAt := time.Now()
	for range min(benchmarkConnections, eventCount) {
		connection := testutil.RequireValue(net.Dial("tcp", l.address))(l.b)
		group.Go(func() {
			defer connection.Close()
			for reader := bufio.NewReader(connection); sentCount.Add(1) <= int64(eventCount); {
				if err := l.publishEvent(connection, reader, head, body); err != nil {
					l.b.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	return time.Since(startedAt)
}

func (l *publishLoad) publishEvent(connection io.Writer, reader *bufio.Reader, head, body string) error {
	if l.isIdempotent {
		head = fmt.Sprintf("%sIdempotency-Key: %d\r\n", head, l.keyCount.Add(1))
	}
	if _, err := fmt.Fprintf(connection, "%s\r\n%s", head, body); err != nil {
		return err
	}
	response, err := http.ReadResponse(reader, nil)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusAccepted {
		return fmt.Errorf("status=%d, expected 202", response.StatusCode)
	}
	return response.Body.Close() // which reads the rest
}
