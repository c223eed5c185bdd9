package api_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

const gzipHeader = "Content-Encoding: gzip"

func compressBody(t *testing.T, body string) string {
	var compressed strings.Builder
	writer := gzip.NewWriter(&compressed)
	testutil.RequireValue(io.WriteString(writer, body))(t)
	testutil.RequireNoError(t, writer.Close())
	return compressed.String()
}

func TestPublish_GzipBody_StoresDecodedBytes(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		const event, idempotencyHeader = `{"type":"small","data":{"n": 1.10}}`, "Idempotency-Key: k"
		for _, response := range []st.Response{
			s.SendRequest(publishLine, compressBody(t, event), gzipHeader, idempotencyHeader),
			s.SendRequest(publishLine, event, idempotencyHeader),
			s.SendRequest(publishLine, compressBody(t, buildEventJSONOfSize(1<<20)), "Content-Encoding: GZIP"),
			s.SendRequest(publishBatchLine, compressBody(t, buildBatchJSON(3, buildEventJSONOfSize(1<<20))), "Content-Encoding: x-gzip"),
		} {
			if response.Status != http.StatusAccepted {
				t.Errorf("response=%s, expected status 202", response.Body)
			}
		}
		stored := testutil.CollectAll(t, s.Client.For("new").EventRecords(t.Context(), tidings.EventQuery{Type: "small"}))
		if len(stored) != 1 || string(stored[0].Data) != `{"n": 1.10}` {
			t.Errorf("stored=%+v, expected one event with the decoded data", stored)
		}
	})
}

func TestPublish_OversizedOrCorruptGzipBody_IsRejected(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	event := buildEventJSON(`"id":"a"`)
	compressed := compressBody(t, event)
	for label, body := range map[string]string{
		"decoded size": compressBody(t, event+strings.Repeat(" ", 2<<20)),
		"encoded size": compressed + strings.Repeat(compressBody(t, ""), 70_000),
	} {
		assertProblem(t, label, s.SendRequest(publishLine, body, gzipHeader), http.StatusRequestEntityTooLarge, tidings.CodeTooLarge, "")
	}
	for label, body := range map[string]string{
		"not compressed": event,
		"truncated":      compressed[:len(compressed)-4],
		"wrong checksum": compressed[:len(compressed)-8] + "\x00\x00\x00\x00" + compressed[len(compressed)-4:],
	} {
		assertProblem(t, label, s.SendRequest(publishLine, body, gzipHeader), http.StatusUnprocessableEntity, codeMalformed, "Content-Encoding")
	}
	assertProblem(t, "br", s.SendRequest(publishLine, event, "Content-Encoding: br"), http.StatusUnprocessableEntity, codeMalformed, "Content-Encoding")
	testutil.AssertEqual(t, "event count", len(testutil.CollectAll(t, s.Client.EventRecords(t.Context(), tidings.EventQuery{}))), 0)
}
