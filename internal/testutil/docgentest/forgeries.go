package docgentest

import (
	"bytes"
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidings/tidings/internal/contract/profile"
)

// A Request is a webhook request as transmitted.
type Request struct {
	Target string
	Header http.Header
	Body   []byte
}

// replaceHeader returns r with transform applied to the header name, matched case-insensitively. An empty result removes
// the header.
func (r Request) replaceHeader(name string, transform func(string) string) Request {
	r.Header = maps.Clone(r.Header)
	for headerName, values := range r.Header {
		if !strings.EqualFold(headerName, name) {
			continue
		}
		if value := transform(values[0]); value != "" {
			r.Header[headerName] = []string{value}
		} else {
			delete(r.Header, headerName)
		}
	}
	return r
}

// BuildForgeries returns tampered copies of a valid request, by description, for each change that a receiver of p can
// detect.
func BuildForgeries(p *profile.Profile, validRequest Request) map[string]Request {
	s := &p.Signature
	replaceBody := func(body []byte) Request { return Request{validRequest.Target, validRequest.Header, body} }
	replaceSignature := func(transform func(string) string) Request {
		return validRequest.replaceHeader(s.Header, func(value string) string {
			start := 0
			if s.TimestampPrefix != "" {
				start = strings.Index(value, s.Separator) + len(s.Separator)
			}
			start += len(s.Prefix)
			return value[:start] + transform(value[start:])
		})
	}
	forged := map[string]Request{
		"added field":         replaceBody(bytes.Replace(validRequest.Body, []byte("{"), []byte(`{"admin":true,`), 1)),
		"added newline":       replaceBody(append(slices.Clip(validRequest.Body), '\n')),
		"empty body":          replaceBody(nil),
		"no signature header": validRequest.replaceHeader(s.Header, func(string) string { return "" }),
		"empty signature":     replaceSignature(func(string) string { return "" }),
		"truncated signature": replaceSignature(func(signature string) string { return signature[:16] }),
		"modified signature":  replaceSignature(changeFirstCharacter),
		"non-ASCII signature": replaceSignature(func(signature string) string { return "é" + signature[2:] }),
	}
	if unverified, _ := p.ParseSignatureHeaders(validRequest.Header); s.SignsTimestamp() {
		timestampHeader := cmp.Or(s.TimestampHeader, s.Header)
		sentTimestamp := strconv.FormatInt(unverified.Time.Unix(), 10)
		for name, timestamp := range map[string]string{"modified timestamp": strconv.FormatInt(unverified.Time.Unix()+1, 10), "non-numeric timestamp": "soon"} {
			forged[name] = validRequest.replaceHeader(timestampHeader, func(value string) string { return strings.Replace(value, sentTimestamp, timestamp, 1) })
		}
	}
	if s.Signed.UsesVariable(profile.VarTarget) {
		forged["modified path"] = Request{"/other" + validRequest.Target, validRequest.Header, validRequest.Body}
	}
	for _, part := range s.Signed {
		if part.Header != "" {
			forged["modified "+part.Header] = validRequest.replaceHeader(part.Header, changeFirstCharacter)
		}
	}
	for _, m := range p.Layout.Matches {
		forged["modified "+m.Header] = validRequest.replaceHeader(m.Header, changeFirstCharacter)
	}
	return forged
}

func changeFirstCharacter(text string) string {
	if text[0] == '0' {
		return "1" + text[1:]
	}
	return "0" + text[1:]
}
