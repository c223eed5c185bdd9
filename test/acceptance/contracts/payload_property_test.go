package contracts

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

var (
	payloadSeed  = flag.Uint64("payload-seed", 1, "seed of the payload property test")
	payloadCount = flag.Int("payload-count", 80, "payloads per profile in the payload property test")
)

// The first names are those that mosaicdeck selects. The others include a field of each envelope.
var (
	selectedNames = []string{`"rule"`, `"site"`, `"state"`, `"summary"`, `"url"`}
	otherNames    = []string{`"id"`, `"\u0069d"`, `"type"`, `"object"`, `"classification"`, `"event_id"`, `"event_type"`, `"occurred_at"`,
		`"at"`, `"data"`, `"novelty"`, `"tidingsData"`, `"total"`, `""`, `"é😀"`, `"\udc00"`, `"a\"b"`}
	validScalars = []string{`null`, `true`, `-0`, `1.10`, `1E+400`, `9007199254740995`, `""`, `"<&>\/\u00e9é"`, `"\u0000"`, "\"\u2028\"",
		`"cut \ud83d"`, `"\ude00\ud83d"`, `"\ud83d\uDE00"`, `"\\ud83d"`, `"},{\"a\":["`}
	invalidScalars = []string{"\"\xff\"", "\"\xed\xa0\xbd\"", `01`, `NaN`, `"\x"`, "\"\n\""}
	whitespaces    = []string{"", "", " ", "\t", "\r\n  "}
)

// A payloadGenerator generates JSON text that a decode and encode would change, and occasionally invalid JSON.
type payloadGenerator struct {
	*rand.Rand
	isValid bool
}

func (g *payloadGenerator) pickItem(items []string) string { return items[g.IntN(len(items))] }

func (g *payloadGenerator) padWithWhitespace(text string) string {
	return g.pickItem(whitespaces) + text + g.pickItem(whitespaces)
}

func (g *payloadGenerator) generateValue(depth int) string {
	switch choice := g.IntN(100); {
	case choice < 2:
		g.isValid = false
		return g.pickItem(invalidScalars)
	case choice < 30 && depth < 4:
		return g.generateContainer(depth + 1)
	default:
		return g.pickItem(validScalars)
	}
}

func (g *payloadGenerator) generateContainer(depth int) string {
	isArray, items, usedNames := g.IntN(4) == 0, make([]string, g.IntN(4)), map[string]bool{}
	for i := range items {
		items[i] = g.padWithWhitespace(g.generateValue(depth))
		if isArray {
			continue
		}
		name := g.pickItem([][]string{selectedNames, otherNames}[g.IntN(2)])
		unescapedName := strings.Replace(name, `\u0069`, "i", 1)
		g.isValid = g.isValid && !usedNames[unescapedName]
		usedNames[unescapedName] = true
		items[i] = g.padWithWhitespace(name) + ":" + items[i]
	}
	if isArray {
		return "[" + g.padWithWhitespace(strings.Join(items, ",")) + "]"
	}
	return "{" + g.padWithWhitespace(strings.Join(items, ",")) + "}"
}

// dataPaths holds the path of the data in the body and in the feed, for each profile that keeps the data in one piece.
var dataPaths = map[string]struct{ body, feed []string }{
	"standard":         {[]string{"data"}, []string{"data"}},
	"standard-ed25519": {[]string{"data"}, []string{"data"}},
	"cloudevents":      {[]string{"data"}, []string{"data"}},
	"stripe":           {[]string{"data", "object"}, []string{"data", "object"}},
	"svix":             {nil, []string{"data"}},
}

func decodeMembers(t *testing.T, object []byte) (members map[string]json.RawMessage) {
	t.Helper()
	testutil.RequireNoError(t, json.Unmarshal(object, &members))
	return members
}

func getRawValue(t *testing.T, value []byte, path ...string) []byte {
	t.Helper()
	for _, name := range path {
		value = decodeMembers(t, value)[name]
	}
	return value
}

func assertPayloadPreserved(t *testing.T, profileName, payload string, body, feedEvent []byte) {
	t.Helper()
	if paths, ok := dataPaths[profileName]; ok {
		testutil.AssertEqual(t, "data in the body", string(getRawValue(t, body, paths.body...)), payload)
		testutil.AssertEqual(t, "data in the feed", string(getRawValue(t, feedEvent, paths.feed...)), payload)
		return
	}
	if profileName == "mosaic" {
		body = getRawValue(t, body, "data")
	}
	testutil.AssertEqual(t, "event in the feed", string(feedEvent), string(body))
	for name, value := range decodeMembers(t, []byte(payload)) {
		testutil.AssertEqual(t, "member "+name+" of "+payload, string(getRawValue(t, body, name)), string(value))
	}
}

func TestPublish_RandomPayloadUnderEachBuiltinProfile_ArrivesByteForByteOrIsRejected(t *testing.T) {
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		for i, p := range profile.ListBuiltins() {
			t.Run(p.Name, func(t *testing.T) {
				t.Logf("-payload-seed=%d", *payloadSeed)
				checkRandomPayloads(t, s, p.Name, &payloadGenerator{Rand: rand.New(rand.NewPCG(*payloadSeed, uint64(i)))})
			})
		}
	})
}

func checkRandomPayloads(t *testing.T, s *st.Server, profileName string, g *payloadGenerator) {
	c := newCustomer(t, s, profileName)
	_, acceptsAllValidJSON := dataPaths[profileName]
	acceptedCount := 0
	for range *payloadCount {
		g.isValid = true
		payload := g.generateContainer(0)
		response := s.SendRequest("POST /v1/events?tenant="+profileName, `{"type":"a.b","data":`+payload+`}`)
		switch code := tidings.Code(getJSONString(t, []byte(response.Body), "code")); {
		case code == tidings.CodeMalformed && !g.isValid:
		case code == tidings.CodeInvalid && g.isValid && !acceptsAllValidJSON:
		case response.Status == http.StatusAccepted && g.isValid:
			acceptedCount++
			feedEvent := s.SendRequest("GET /v1/events/"+getJSONString(t, []byte(response.Body), "data.id")+"?tenant="+profileName, "").Body
			assertPayloadPreserved(t, profileName, payload, c.assertSigned(c.receiver.WaitForRequest()).Body, getRawValue(t, []byte(feedEvent), "data"))
		default:
			t.Fatalf("payload=%q isValid=%t: unexpected response %d %s", payload, g.isValid, response.Status, response.Body)
		}
	}
	if acceptedCount < *payloadCount/10 {
		t.Errorf("acceptedCount=%d, expected at least a tenth of %d", acceptedCount, *payloadCount)
	}
}
