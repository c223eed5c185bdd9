package profile_test

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
)

const nonCanonicalMembers = `"z": 1, "a":2 ,` + "\n\t" + `"m":1.10,"big":9007199254740995,"s":"a<b&c 😀` + "\u2028" + `\u00e9\/\ud800,}","o":{ "id" : [ ] } `

func TestRenderRequest_NonCanonicalData_PreservesBytes(t *testing.T) {
	for _, p := range profile.ListBuiltins() {
		if p.Layout.Data == nil {
			continue // the profile selects individual data fields
		}
		m := newMessage("a.b", "{"+nonCanonicalMembers+"}")
		publicEvent := p.AppendPublicEvent([]byte("before,"), m.Event)
		body := p.RenderRequest(m, nil).Body
		expectedInBody := publicEvent[len("before,"):]
		if p.HasDataBody() {
			expectedInBody = m.Event.Data
		}
		if !bytes.Contains(publicEvent, []byte(nonCanonicalMembers)) || !bytes.Contains(body, expectedInBody) {
			t.Errorf("profile=%s: payload bytes changed\npublic event: %s\nbody: %s", p.Name, publicEvent, body)
		}
	}
	dataOnlyProfile := parseProfile(t, `{extends: github, event: $data}`)
	testutil.AssertEqual(t, "body of `event: $data`", string(dataOnlyProfile.RenderRequest(newMessage("a", "{ "+nonCanonicalMembers+"}"), nil).Body), "{ "+nonCanonicalMembers+"}")
}

func TestRenderRequest_NameCollision_ProfileFieldTakesPrecedence(t *testing.T) {
	p := parseProfile(t, `{extends: github, event: {id: $id, $spread: $data, kind: $type}}`)
	for data, members := range map[string]string{
		`{}`:                                     ``,
		` { } `:                                  ``,
		`{"id":1}`:                               ``,
		`{"\u0069d":1,"a":2,"kind":{"x":[1]}}`:   `"a":2,`,
		`{"a":{"id":1}, "id" : 2 ,"":3,"ID":4}`:  `"a":{"id":1},"":3,"ID":4,`,
		`{"novelty":"the publisher's","kind":1}`: `"novelty":"the publisher's",`,
	} {
		testutil.AssertEqual(t, data, string(p.RenderRequest(newMessage("t", data), nil).Body), `{"id":"`+eventID+`",`+members+`"kind":"t"}`)
	}
}

func TestAppendPublicEvent_NoveltyDimensions_AreLastMember(t *testing.T) {
	e := newMessage("a", `{"rule":1}`).Event
	e.Novelty = []profile.NoveltyDimension{{Name: "channel", Value: `a"b`, Label: "first"}, {Name: "video", Value: "v"}}
	const dimensions = `[{"grain":"channel","value":"a\"b","label":"first"},{"grain":"video","value":"v"}]`
	for _, p := range profile.ListBuiltins() {
		expected := `,"novelty":` + dimensions + `}`
		if p.Name == "cloudevents" { // an extension attribute cannot be an array
			expected = fmt.Sprintf(`,"novelty":%q}`, dimensions)
		}
		if publicEvent := p.AppendPublicEvent(nil, e); !bytes.HasSuffix(publicEvent, []byte(expected)) || !jsontext.Value(publicEvent).IsValid() {
			t.Errorf("profile=%s: public event=%s, expected valid JSON with suffix %s", p.Name, publicEvent, expected)
		}
	}
}

func TestRenderRequest_EachTemplateShape_RendersExpectedJSON(t *testing.T) {
	p := parseProfile(t, `{extends: github, headers: {X-Note: "$data.note"}, event: {
    list: [1.50, true, null, $tenant, {}, []], price: "$$${data.order.total-due}", total: "${data.order.total-due}",
    absent: $data.note.deeper, text: "<$data.note|$data.none>", "a\"b": $occurredAtUnix}}`)
	r := p.RenderRequest(newMessage("a", `{"order":{"total-due":1.10},"note":"a\"\\\r\nX: é "}`), nil)
	testutil.AssertEqual(t, "body", string(r.Body),
		`{"list":[1.50,true,null,"acme",{},[]],"price":"$1.10","total":1.10,"absent":null,"text":"<a\"\\\r\nX: é |>","a\"b":1774094340}`)
	testutil.AssertEqual(t, "header", r.Header.Get("X-Note"), `a"\  X: é`)
}

func TestOwnsHeader_AnyCase_MatchesProfileHeaders(t *testing.T) {
	p := getBuiltin(t, "svix")
	for name, expected := range map[string]bool{"SVIX-ID": true, "Svix-Signature": true, "content-type": true, "webhook-id": false, "Authorization": false} {
		testutil.AssertEqual(t, name, p.OwnsHeader(name), expected)
	}
	testutil.AssertEqual(t, "signature headers", fmt.Sprint(p.ListSignatureHeaders()), "[svix-signature]")
}

func TestRenderRequest_SentOverHTTP_Verifies(t *testing.T) {
	for _, p := range profile.ListBuiltins() {
		signingKeys := parseKeys(t, p, p.NewSecret())
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			testutil.AssertEqual(t, p.Name, p.VerifyRequest(r.Header, r.RequestURI, body, signingKeys, now), nil)
			testutil.AssertEqual(t, p.Name+" User-Agent count", len(r.Header.Values("User-Agent")), 1)
		}))
		sent := p.RenderRequest(newMessage("a.b", `{}`), signingKeys)
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+target, bytes.NewReader(sent.Body))
		request.Header = sent.Header
		response, err := server.Client().Do(request)
		testutil.RequireNoError(t, err)
		response.Body.Close()
		server.Close()
	}
}

func FuzzRenderRequest(f *testing.F) {
	f.Add(`{"summary":"a\"b\\c\nd","event_id":1,"\u0074ype":2}`, "a\"\\\n\xff")
	f.Add(`{ "novelty" : null , "state":[{}] }`, "")
	f.Fuzz(func(t *testing.T, data, text string) {
		if v := jsontext.Value(data); !v.IsValid() || v.Kind() != '{' {
			t.Skip()
		}
		m := newMessage(text, data)
		m.Event.ID, m.Event.Tenant, m.Event.Novelty = text, text, []profile.NoveltyDimension{{Name: text, Value: text}}
		for _, p := range profile.ListBuiltins() {
			for _, isTest := range []bool{false, true} {
				m.IsTest = isTest
				if body := p.RenderRequest(m, nil).Body; !jsontext.Value(body).IsValid() || !json.Valid(body) {
					t.Errorf("profile=%s: body is not valid JSON: %s", p.Name, body)
				}
			}
		}
	})
}

// buildPayload returns a JSON object of approximately size bytes, in 50-byte members.
func buildPayload(size int) string {
	var members []string
	for i := range size / 50 {
		members = append(members, fmt.Sprintf(`"field%05d":"%034d"`, i, i))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func BenchmarkRenderRequest(b *testing.B) {
	for _, name := range []string{"standard", "mosaic", "foreshock", "mosaicdeck"} {
		b.Run(name, func(b *testing.B) {
			p := getBuiltin(b, name)
			m, signingKeys := newMessage("a.b", buildPayload(1<<10)), parseKeys(b, p, secret)
			b.ReportAllocs()
			for b.Loop() {
				p.RenderRequest(m, signingKeys)
			}
		})
	}
}
