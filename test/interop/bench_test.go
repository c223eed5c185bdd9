package interop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/receiver"
)

// BenchmarkVerify compares equivalent work in two cases. "signature" verifies a body that is already in
// memory. "request" also reads the body and decodes the event, as a handler must: receiver.Verify
// does all of that, and users of the official library add io.ReadAll and encoding/json.
func BenchmarkVerify(b *testing.B) {
	p, _ := profile.GetBuiltin("standard")
	secret := p.NewSecret()
	key, err := p.ParseSecret(secret)
	testutil.RequireNoError(b, err)
	keys := []profile.Key{key}
	tidingsVerifier, err := receiver.New(receiver.Config{Secrets: []string{secret}})
	testutil.RequireNoError(b, err)
	officialVerifier, err := standardwebhooks.NewWebhook(secret)
	testutil.RequireNoError(b, err)

	for _, kilobytes := range []int{1, 64} {
		req, body := newSignedRequest(b, p, keys, kilobytes<<10)
		runBenchmark := func(name string, verify func() error) {
			b.Run(fmt.Sprintf("%dKB/%s", kilobytes, name), func(b *testing.B) {
				b.SetBytes(int64(len(body)))
				b.ReportAllocs()
				bodyReader := bytes.NewReader(nil)
				req.Body = io.NopCloser(bodyReader)
				for b.Loop() {
					bodyReader.Reset(body)
					if err := verify(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		runBenchmark("signature/tidings", func() error { return p.VerifyRequest(req.Header, "/", body, keys, time.Now()) })
		runBenchmark("signature/official", func() error { return officialVerifier.Verify(body, req.Header) })
		runBenchmark("request/tidings", func() error {
			_, err := tidingsVerifier.Verify(req)
			return err
		})
		runBenchmark("request/official", func() error { return receiveWithOfficialLibrary(officialVerifier, req) })
	}
}

func receiveWithOfficialLibrary(officialVerifier *standardwebhooks.Webhook, req *http.Request) error {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return err
	}
	if err := officialVerifier.Verify(body, req.Header); err != nil {
		return err
	}
	var event struct {
		ID, Type  string
		Timestamp time.Time
		Data      json.RawMessage
	}
	return json.Unmarshal(body, &event)
}

// newSignedRequest returns a request whose data is an order of about byteCount bytes, in many small fields like real data.
func newSignedRequest(b *testing.B, p *profile.Profile, keys []profile.Key, byteCount int) (*http.Request, []byte) {
	event := profile.NewSampleEvent()
	event.Data = []byte(`{"lines":[`)
	for n := 0; len(event.Data) < byteCount-200; n++ {
		event.Data = fmt.Appendf(event.Data, `{"sku":"SKU-%06d","name":"A thing that was ordered","quantity":2,"price":19.90},`, n)
	}
	event.Data = append(bytes.TrimSuffix(event.Data, []byte(",")), "]}"...)
	signed := p.RenderRequest(profile.Message{Event: event, Target: "/", Now: time.Now()}, keys)
	req, err := http.NewRequest(http.MethodPost, "/", bytes.NewReader(signed.Body))
	testutil.RequireNoError(b, err)
	for name, values := range signed.Header {
		req.Header.Set(name, values[0])
	}
	return req, signed.Body
}
