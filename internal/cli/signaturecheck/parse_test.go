package signaturecheck_test

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tidings/tidings/internal/cli/signaturecheck"
	"github.com/tidings/tidings/internal/testutil"
)

func buildEncodingVariants(t *testing.T, text string) map[string]string {
	utf16Text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	testutil.RequireNoError(t, err)
	return map[string]string{
		"clean":           text,
		"BOM":             "\uFEFF" + text,
		"UTF-16":          utf16Text,
		"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
		"blank lines":     "\n \n" + text,
		"trailing spaces": strings.ReplaceAll(text, "\n", " \t\n"),
	}
}

func TestParseSavedRequest_EncodingVariants_ReturnsSameRequest(t *testing.T) {
	for _, requestLine := range []string{"POST /a?b=c HTTP/1.1", "POST /a?b=c", "POST https://example.com/a?b=c HTTP/2"} {
		for variant, file := range buildEncodingVariants(t, requestLine+"\nwebhook-id: a: b\nContent-Length: 10\n\n{\"a\":\"é\"}") {
			r, err := signaturecheck.ParseSavedRequest([]byte(file))
			if err != nil || r.Target != "/a?b=c" || r.Header.Get("Webhook-Id") != "a: b" || string(r.Body) != `{"a":"é"}` || r.MayBeEdited {
				t.Errorf("requestLine=%q, variant=%s: request=%+v, err=%v", requestLine, variant, r, err)
			}
		}
	}
}

func TestParseSavedRequest_BinaryBody_PreservesBytes(t *testing.T) {
	const body = "\n{\r\n\"a\":\"\xff\"}\n"
	if r, err := signaturecheck.ParseSavedRequest([]byte("A: b\n\n" + body)); err != nil || string(r.Body) != body || !r.MayBeEdited {
		t.Errorf("request=%+v, err=%v; expected the unmodified body and MayBeEdited", r, err)
	}
}

func TestParseSavedRequest_MalformedFile_ReportsLineWithoutContent(t *testing.T) {
	for file, expected := range map[string]string{
		"":                         "no body",
		"A: b\n":                   "no body",
		`{"CANARY":1}`:             "line 1: expected a header",
		"\nA: b\nCANARY\n\n{}":     "line 3: expected a header",
		"POST http://CANARY%zz\n{": "line 1: expected a URL",
	} {
		if _, err := signaturecheck.ParseSavedRequest([]byte(file)); err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("file=%q: err=%v, expected %q without file content", file, err, expected)
		}
	}
}

func TestParseSecrets_EncodingsAndCounts_AcceptsOneToEightSecrets(t *testing.T) {
	for variant, file := range buildEncodingVariants(t, secret+"\n\n"+otherSecret+"\n") {
		if actual, err := signaturecheck.ParseSecrets([]byte(file)); err != nil || !slices.Equal(actual, []string{secret, otherSecret}) {
			t.Errorf("variant=%s: secrets=%q, err=%v", variant, actual, err)
		}
	}
	for _, file := range []string{" \r\n", strings.Repeat(secret+"\n", 9)} {
		if _, err := signaturecheck.ParseSecrets([]byte(file)); err == nil {
			t.Errorf("ParseSecrets(%q) succeeded, expected an error", file)
		}
	}
}

func FuzzCheckSavedRequest(f *testing.F) {
	f.Add("POST /a HTTP/1.1\nMosaicdeck-Signature: t=1,v1=00\nContent-Length: 1\n\n{}\n")
	f.Add("webhook-id: a\nwebhook-timestamp: 1\nwebhook-signature: v1,AA==\n\n[")
	f.Fuzz(func(t *testing.T, file string) {
		if r, err := signaturecheck.ParseSavedRequest([]byte(file)); err == nil && newChecker("standard", secret).CheckRequest(r, now).Err == nil {
			t.Error("an unsigned request passed verification")
		}
	})
}
