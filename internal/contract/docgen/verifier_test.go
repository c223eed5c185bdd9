package docgen_test

import (
	"bytes"
	"cmp"
	"net/http"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/docgentest"
)

const target = "/hooks/a%20b?x=1&y=%C3%A9"

func newKey(t *testing.T, p *profile.Profile) (key profile.Key, verifyingKey string) {
	secret := p.NewSecret()
	key, err := p.ParseSecret(secret)
	testutil.RequireNoError(t, err)
	return key, cmp.Or(key.GetPublicKey(), secret)
}

func newMessage(age time.Duration) profile.Message {
	event := profile.NewSampleEvent()
	event.ID = "évt_1" // frameworks decode header bytes as Latin-1
	return profile.Message{Event: event, DeliveryID: "d1", Attempt: 2, Target: target, Now: time.Now().Add(-age)}
}

func convertRequest(r profile.Request) docgentest.Request {
	return docgentest.Request{Target: target, Header: r.Header, Body: r.Body}
}

// test/interop runs the verifiers of every built-in profile. These profiles cover the remaining template branches.
func TestGeneratedVerifiers_EachTemplateBranch_AcceptOnlyValidRequests(t *testing.T) {
	for _, name := range []string{"escaping", "hex-pair", "url-pair", "standard", "svix"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, page := renderPage(t, escapingCatalogPath, name)
			key, verifyingKey := newKey(t, p)
			otherKey, _ := newKey(t, p)
			keys := []profile.Key{key}
			docgentest.RunForEachLanguage(t, page, verifyingKey, func(t *testing.T, r *docgentest.Receiver) {
				assertStatus := func(label string, request profile.Request, expected int) {
					if actual := r.PostRequest(t, convertRequest(request)); actual != expected {
						t.Errorf("%s: status=%d, expected %d", label, actual, expected)
					}
				}
				validRequest := p.RenderRequest(newMessage(0), keys)
				r.AssertAccepted(t, p, convertRequest(validRequest))
				r.AssertForgeriesRejected(t, p, convertRequest(validRequest))
				assertStatus("different key", p.RenderRequest(newMessage(0), []profile.Key{otherKey}), http.StatusUnauthorized)
				for _, body := range []string{"not JSON", "null", "[]"} {
					signed := p.SignBody([]byte(body), newMessage(0), keys)
					if body == "[]" && p.AllowsArrayBody() {
						r.AssertAccepted(t, p, convertRequest(signed))
					} else {
						assertStatus("signed "+body, signed, http.StatusBadRequest)
					}
				}
				if p.Overlap > 0 {
					r.AssertAccepted(t, p, convertRequest(p.RenderRequest(newMessage(0), []profile.Key{otherKey, key})))
				}
				if p.Signature.SignsTimestamp() {
					r.AssertAccepted(t, p, convertRequest(p.RenderRequest(newMessage(p.Receiver.Tolerance-time.Minute), keys)))
					assertStatus("expired timestamp", p.RenderRequest(newMessage(p.Receiver.Tolerance+time.Minute), keys), http.StatusBadRequest)
					assertStatus("future timestamp", p.RenderRequest(newMessage(-p.Receiver.Tolerance-time.Minute), keys), http.StatusBadRequest)
				}
				for _, c := range p.Layout.Required {
					changed := bytes.Replace(validRequest.Body, []byte(":"+c.JSON), []byte(`:"other"`), 1)
					assertStatus("modified "+c.Field.String(), p.SignBody(changed, newMessage(0), keys), http.StatusBadRequest)
				}
			})
		})
	}
}

func TestGeneratedVerifiers_EmptySecret_Respond500(t *testing.T) {
	t.Parallel()
	p, page := renderPage(t, "", "github")
	// HMAC-SHA256 of {} with an empty key.
	signature := "sha256=22f8eea909400af98adf3681a9f31923ef6b7fcba4abb553d92823a3e9d5c25e"
	request := docgentest.Request{Target: "/", Header: http.Header{p.Signature.Header: {signature}}, Body: []byte("{}")}
	docgentest.RunForEachLanguage(t, page, "", func(t *testing.T, r *docgentest.Receiver) {
		if status := r.PostRequest(t, request); status != http.StatusInternalServerError {
			t.Errorf("status=%d, expected 500", status)
		}
	})
}
