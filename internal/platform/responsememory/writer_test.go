package responsememory

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidings/tidings/internal/platform/fairshare"
	"github.com/tidings/tidings/internal/testutil"
)

// A pipeWriter is a response on an unbuffered connection.
type pipeWriter struct {
	*httptest.ResponseRecorder
	net.Conn
}

func (w pipeWriter) Write(data []byte) (int, error) { return w.Conn.Write(data) }

func TestTrackResponse_ClientStopsReading_HoldsMemoryUntilWriteTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const responseBytes, readCount = 1 << 20, 4
		pool := fairshare.NewPool[string]("memory", 4*StepBytes, time.Minute)
		server, client := net.Pipe()
		w, r, release := TrackResponse(pipeWriter{httptest.NewRecorder(), server}, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
		testutil.RequireNoError(t, RunStep(r.Context(), pool, "a", func() (int, error) {
			testutil.AssertEqual(t, "usage during the step", pool.GetStats().Usage, StepBytes)
			return responseBytes, nil
		}))
		testutil.AssertEqual(t, "usage after the step", pool.GetStats().Usage, responseBytes)
		go func() {
			for range readCount {
				time.Sleep(WriteTimeout / 2)
				testutil.RequireValue(io.ReadFull(client, make([]byte, chunkBytes)))(t)
			}
		}()
		startedAt := time.Now()
		_, err := w.Write(make([]byte, responseBytes))
		testutil.AssertEqual(t, "write timed out", os.IsTimeout(err), true)
		testutil.AssertEqual(t, "duration", time.Since(startedAt), readCount*WriteTimeout/2+WriteTimeout)
		release()
		testutil.AssertEqual(t, "usage after the response", pool.GetStats().Usage, 0)
	})
}
