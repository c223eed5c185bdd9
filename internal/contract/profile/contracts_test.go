package profile_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"
	"uuid"

	"github.com/tidings/tidings/internal/testutil"
)

func TestRenderRequest_Mosaic_MatchesContract(t *testing.T) {
	p := getBuiltin(t, "mosaic")
	m := newMessage("youtube.description_match.observed", `{"source":"youtube","brand":{"name":"Acme"}}`)
	publicEvent := `{"id":"` + eventID + `","object":"event","type":"youtube.description_match.observed","classification":"live","source":"youtube","brand":{"name":"Acme"}}`
	body := `{"object":"webhook_payload","version":"2026-09-28","type":"youtube.description_match.observed","deliveryId":"` + deliveryID + `","data":` + publicEvent + `}`
	testutil.AssertEqual(t, "public event", string(p.AppendPublicEvent(nil, m.Event)), publicEvent)

	// A retry differs only in its timestamp, and the previous key never signs.
	for _, timestamp := range []string{"1774094400", "1774094460"} {
		r := p.RenderRequest(m, parseKeys(t, p, secret, previousSecret))
		testutil.AssertEqual(t, "body", string(r.Body), body)
		assertHeaders(t, r.Header, map[string]string{
			"content-type":       "application/json",
			"mosaic-event-id":    eventID,
			"mosaic-delivery-id": deliveryID,
			"mosaic-timestamp":   timestamp,
			"mosaic-signature":   "v1=" + computeHexHMAC(secret, timestamp+"."+body),
			"User-Agent":         "Mosaic-Webhooks/1.0 (+https://mosaic.dev)",
		})
		m.Attempt, m.Now = 2, now.Add(time.Minute)
	}
}

func TestRenderRequest_MosaicTestDelivery_MatchesContract(t *testing.T) {
	p := getBuiltin(t, "mosaic")
	r := p.RenderRequest(newDefaultTestMessage(), parseKeys(t, p, secret))
	testutil.AssertEqual(t, "body", string(r.Body), `{"object":"webhook_payload","version":"2026-09-28","type":"mosaic.webhook.test","deliveryId":"`+deliveryID+
		`","data":{"id":"`+deliveryID+`","object":"webhook_test","destinationId":"dest","createdAt":"2026-03-21T12:00:00.000Z"}}`)
	testutil.AssertEqual(t, "event id", canonicalizeHeader(r.Header).Get("mosaic-event-id"), deliveryID)
	testutil.AssertEqual(t, "signature", canonicalizeHeader(r.Header).Get("mosaic-signature"), "v1="+computeHexHMAC(secret, "1774094400."+string(r.Body)))

	example := newMessage("a.b", `{"n":1}`)
	example.IsTest = true
	testutil.AssertEqual(t, "example body", string(p.RenderRequest(example, nil).Body), `{"object":"webhook_payload","version":"2026-09-28","type":"mosaic.webhook.test","deliveryId":"`+deliveryID+
		`","data":{"id":"`+eventID+`","object":"webhook_test","type":"a.b","classification":"live","n":1}}`)
}

func TestRenderRequest_Foreshock_MatchesContract(t *testing.T) {
	p := getBuiltin(t, "foreshock")
	m := newMessage("exposure.revoked", `{"customer_address_ref":"a1","stage":"STALE"}`)
	m.Attempt = 3
	r := p.RenderRequest(m, parseKeys(t, p, secret, previousSecret))
	body := `{"event_id":"` + eventID + `","event_type":"exposure.revoked","occurred_at":"2026-03-21T11:59:00Z","customer_address_ref":"a1","stage":"STALE"}`
	testutil.AssertEqual(t, "body", string(r.Body), body)
	assertHeaders(t, r.Header, map[string]string{
		"Content-Type":                  "application/json",
		"User-Agent":                    "Tidings",
		"Foreshock-Signature":           "t=1774094400,v1=" + computeHexHMAC(secret, "1774094400."+body) + ",v1=" + computeHexHMAC(previousSecret, "1774094400."+body),
		"Foreshock-Signature-Timestamp": "1774094400",
		"Foreshock-Delivery-Id":         p.GetRequestID(deliveryID, now),
		"Foreshock-Event-Type":          "exposure.revoked",
		"Foreshock-Webhook-Attempt":     "3",
	})
	testutil.AssertEqual(t, "feed alias", p.FeedAlias, "/v1/exposure")

	testRequest := p.RenderRequest(newDefaultTestMessage(), nil)
	testutil.AssertEqual(t, "test body", string(testRequest.Body), `{"event_id":"`+deliveryID+`","event_type":"webhook.test","occurred_at":"2026-03-21T12:00:00Z"}`)
	testutil.AssertEqual(t, "test event type header", testRequest.Header.Get("Foreshock-Event-Type"), "webhook.test")
}

func TestGetRequestID_EachMode_IsPerAttemptStableOrEmpty(t *testing.T) {
	p := getBuiltin(t, "foreshock")
	id := p.GetRequestID(deliveryID, now)
	testutil.AssertEqual(t, "UUID", uuid.MustParse(id).String(), id)
	testutil.AssertEqual(t, "id within the same microsecond", p.GetRequestID(deliveryID, now.Add(999)), id)
	if id == p.GetRequestID(deliveryID, now.Add(time.Microsecond)) || id == p.GetRequestID("other", now) {
		t.Error("request ids are equal for different start times or delivery ids, expected distinct ids")
	}
	testutil.AssertEqual(t, "stable id", getBuiltin(t, "mosaic").GetRequestID(deliveryID, now), deliveryID)
	testutil.AssertEqual(t, "id if the profile sends none", getBuiltin(t, "mosaicdeck").GetRequestID(deliveryID, now), "")
}

func TestRenderRequest_Mosaicdeck_MatchesContract(t *testing.T) {
	p := getBuiltin(t, "mosaicdeck")
	m := newMessage("alert.firing", `{"url":"https://example.com/a","summary":"Down: HTTP 500","state":"firing","rule":"site_down","other":1}`)
	m.Event.ConditionID = "ae_01J9Z"
	r := p.RenderRequest(m, parseKeys(t, p, secret, previousSecret))
	body := `{"id":"ae_01J9Z","rule":"site_down","site":null,"state":"firing","summary":"Down: HTTP 500","url":"https://example.com/a","at":"2026-03-21T11:59:00.000Z"}`
	testutil.AssertEqual(t, "body", string(r.Body), body)
	assertHeaders(t, r.Header, map[string]string{
		"Content-Type":         "application/json",
		"User-Agent":           "Tidings",
		"Mosaicdeck-Signature": "t=1774094400,v1=" + computeHexHMAC(secret, fmt.Sprintf("1774094400.POST.%s.%x", target, sha256.Sum256([]byte(body)))),
	})
	testutil.AssertEqual(t, "body without a condition id", string(p.RenderRequest(newMessage("a", `{"site":"s1"}`), nil).Body),
		`{"id":"`+eventID+`","rule":null,"site":"s1","state":null,"summary":null,"url":null,"at":"2026-03-21T11:59:00.000Z"}`)
	testutil.AssertEqual(t, "test body", string(p.RenderRequest(newDefaultTestMessage(), nil).Body), `{"id":"`+deliveryID+
		`","rule":"site_down","site":null,"state":"test","summary":"This is a test alert. Nothing is wrong.","url":"https://example.com/","at":"2026-03-21T12:00:00.000Z"}`)
	m.IsTest = true
	testutil.AssertEqual(t, "example body", string(p.RenderRequest(m, nil).Body), strings.Replace(body, "firing", "test", 1))
}

func TestGetBuiltin_PublishedContracts_HaveSpecifiedSettings(t *testing.T) {
	for _, c := range []struct {
		name, prefix     string
		timeout, overlap time.Duration
	}{
		{"mosaic", "whsec_", 10 * time.Second, 0},
		{"foreshock", "whsec_", 5 * time.Second, 24 * time.Hour},
		{"mosaicdeck", "whs_", 10 * time.Second, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := getBuiltin(t, c.name)
			testutil.AssertEqual(t, "timeout", p.Timeout, c.timeout)
			testutil.AssertEqual(t, "overlap", p.Overlap, c.overlap)
			testutil.AssertEqual(t, "secret prefix", p.NewSecret()[:len(c.prefix)], c.prefix)
			testutil.AssertEqual(t, "ShouldDisable", p.ShouldDisable(1e6, 1000*time.Hour), false)
		})
	}
}

func TestRenderRequest_VendorProfiles_MatchBodyFormat(t *testing.T) {
	for name, expected := range map[string]string{
		"standard":    `{"id":"ID","type":"a.b","timestamp":"2026-03-21T11:59:00Z","data":{"id": 7}}`,
		"cloudevents": `{"specversion":"1.0","id":"ID","source":"/tenants/acme","type":"a.b","time":"2026-03-21T11:59:00Z","datacontenttype":"application/json","data":{"id": 7}}`,
		"stripe":      `{"id":"ID","object":"event","type":"a.b","created":1774094340,"livemode":true,"data":{"object":{"id": 7}}}`,
		"shopify":     `{"id": 7,"event_id":"ID","event_type":"a.b"}`,
	} {
		testutil.AssertEqual(t, name, string(getBuiltin(t, name).RenderRequest(newMessage("a.b", `{"id": 7}`), nil).Body), strings.Replace(expected, "ID", eventID, 1))
	}
	testutil.AssertEqual(t, "content type", getBuiltin(t, "cloudevents").RenderRequest(newDefaultTestMessage(), nil).Header.Get("Content-Type"), "application/cloudevents+json")
}
