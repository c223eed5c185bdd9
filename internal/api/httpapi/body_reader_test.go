package httpapi

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/platform/fairshare"
	"github.com/tidings/tidings/internal/testutil"
)

const testBatchBytes = publisherMemoryBytes / 4

func readTestBody(t *testing.T, reader *BodyReader, role tidings.Role, tenant string, body io.Reader, length int) (*Request, error) {
	r := &Request{Request: httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", body), Caller: auth.Caller{Role: role, BoundTenant: tenant}}
	r.ContentLength = int64(length)
	return r, reader.readBody(httptest.NewRecorder(), r, BatchBody)
}

func TestReadBody_LengthDeclaredAndNotSent_ChargesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := NewBodyReader(1<<20, testBatchBytes)
		body, client := io.Pipe()
		go func() {
			if _, err := readTestBody(t, reader, tidings.RolePublisher, "noisy", body, testBatchBytes); !tidings.HasCode(err, tidings.CodeMalformed) {
				t.Errorf("err=%v for a truncated body, expected code %s", err, tidings.CodeMalformed)
			}
		}()
		testutil.RequireValue(client.Write([]byte("{")))(t)
		synctest.Wait()
		testutil.AssertEqual(t, "usage", reader.publisherMemory.GetStats().Usage, 0)
		client.CloseWithError(io.ErrUnexpectedEOF)
		synctest.Wait()
	})
}

func TestReadBody_ShareExhausted_RejectsOnlyLargeBodiesOfThatTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, content := NewBodyReader(1<<20, testBatchBytes), strings.Repeat("x", testBatchBytes)
		requireAccepted := func(label string, role tidings.Role, tenant string, byteCount int) *Request {
			r, err := readTestBody(t, reader, role, tenant, strings.NewReader(content[:byteCount]), byteCount)
			if err != nil || len(r.RawBody) != byteCount {
				t.Fatalf("%s: read %d bytes with err=%v, expected %d bytes", label, len(r.RawBody), err, byteCount)
			}
			return r
		}
		var lastRequest *Request
		for range 3 {
			lastRequest = requireAccepted("batch within the share", tidings.RolePublisher, "noisy", testBatchBytes)
		}
		_, err := readTestBody(t, reader, tidings.RolePublisher, "noisy", strings.NewReader(content), testBatchBytes)
		if _, isExhausted := errors.AsType[*fairshare.ExhaustedError](err); !isExhausted {
			t.Errorf("beyond the share, err=%v, expected an ExhaustedError", err)
		}
		requireAccepted("small event beyond the share", tidings.RolePublisher, "noisy", maxUnreservedBytes)
		requireAccepted("settings beyond the share", tidings.RoleTenant, "noisy", maxSettingsBytes)
		requireAccepted("largest batch of another tenant", tidings.RolePublisher, "quiet", testBatchBytes).releaseBodyMemory()
		lastRequest.releaseBodyMemory()
		requireAccepted("batch after memory was released", tidings.RolePublisher, "noisy", testBatchBytes)
	})
}
