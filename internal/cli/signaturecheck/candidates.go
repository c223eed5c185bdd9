package signaturecheck

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tidings/tidings/internal/contract/profile"
)

// A candidate is a value that the sender may have signed with, and the cause to report if it matches. Each list of
// candidates starts with the unmodified values, whose cause is empty.
type candidate[T any] struct {
	value            T
	cause            string
	isEditorArtifact bool // saving the request in an editor can cause the difference
}

func listKeyCandidates(p *profile.Profile, secrets []string) (candidates []candidate[profile.Key]) {
	addCandidate := func(encoding profile.Encoding, secret, cause string) {
		variant := *p
		variant.Secret.Key = encoding
		if key, err := variant.ParseVerifyingKey(secret); err == nil {
			candidates = append(candidates, candidate[profile.Key]{value: key, cause: cause})
		}
	}
	profileEncoding, prefix := p.Secret.Key, p.Secret.Prefix
	for _, secret := range secrets {
		addCandidate(profileEncoding, secret, "")
	}
	for _, secret := range secrets {
		if stripped := strings.Trim(secret, `"'`); stripped != secret {
			addCandidate(profileEncoding, stripped, "A quoted secret: the quotes are not part of it. Remove them.")
		}
		if p.UsesKeyPair() {
			continue
		}
		keyRule := fmt.Sprintf("Under %s, the key is the whole secret as text, prefix included.", p.Name)
		if profileEncoding != profile.Verbatim {
			keyRule = fmt.Sprintf("Under %s, the key is the secret decoded from %s, without its prefix.", p.Name, profileEncoding)
			addCandidate(profile.Verbatim, secret, "An undecoded secret: the sender used its text as the key. "+keyRule)
		}
		for _, encoding := range []profile.Encoding{profile.Base64, profile.Hex} {
			if encoding != profileEncoding {
				addCandidate(encoding, secret, fmt.Sprintf("A decoded secret: the sender decoded it from %s to get the key. %s", encoding, keyRule))
			}
		}
		if stripped, ok := strings.CutPrefix(secret, prefix); !ok {
			addCandidate(profile.Verbatim, prefix+secret, fmt.Sprintf("A secret without its prefix: the sender's key is text that begins with %q. %s", prefix, keyRule))
		} else if prefix != "" {
			addCandidate(profile.Verbatim, stripped, fmt.Sprintf("An undecoded secret without its prefix: the sender's key is the text after %q. %s", prefix, keyRule))
		}
	}
	return candidates
}

const byteOrderMark = "\uFEFF"

func listBodyCandidates(body []byte) []candidate[[]byte] {
	const rawBytesAdvice = " Verify the raw bytes, before any parser or middleware reads them."
	candidates := []candidate[[]byte]{{value: body}}
	addCandidate := func(value []byte, isEditorArtifact bool, cause string) {
		if !slices.ContainsFunc(candidates, func(existing candidate[[]byte]) bool { return bytes.Equal(existing.value, value) }) {
			candidates = append(candidates, candidate[[]byte]{value, cause, isEditorArtifact})
		}
	}
	trimmed := bytes.TrimSpace(body)
	withUnixNewlines := bytes.ReplaceAll(trimmed, []byte("\r\n"), []byte("\n"))
	addCandidate(trimmed, true, "An added newline: the body verifies without the line break or spaces around it. Editors and echo add one; printf %s does not.")
	addCandidate(withUnixNewlines, true, "Changed line endings: the body verifies with LF instead of CRLF."+rawBytesAdvice)
	addCandidate(bytes.TrimPrefix(withUnixNewlines, []byte(byteOrderMark)), true, "An added byte order mark: the body verifies without it. Save it as plain UTF-8.")
	addCandidate(append(slices.Clip(withUnixNewlines), '\n'), false, "A lost newline: the body verifies with a line break at its end. A shell's $(…) and curl -d drop it; curl --data-binary does not.")
	for _, style := range []struct {
		change  string
		options []jsontext.Options
	}{
		{"without its spaces and line breaks", []jsontext.Options{jsontext.PreserveRawStrings(true)}},
		{"without its spaces and unnecessary escapes", nil},
		{"with <, > and & escaped", []jsontext.Options{jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true)}},
		{"with a space after each colon and comma", []jsontext.Options{jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)}},
	} {
		if formatted, err := jsontext.AppendFormat(nil, trimmed, style.options...); err == nil {
			cause := "A re-serialised body: it was parsed and re-encoded, and verifies " + style.change
			addCandidate(formatted, false, cause+"."+rawBytesAdvice)
			addCandidate(append(slices.Clip(formatted), '\n'), false, cause+", and with a line break at its end."+rawBytesAdvice)
		}
	}
	return candidates
}

// maxStrippedSegments is the maximum number of leading path segments that a proxy is assumed to have added.
const maxStrippedSegments = 4

func listTargetCandidates(p *profile.Profile, r Request) []candidate[string] {
	candidates := []candidate[string]{{value: r.Target}}
	if !p.Signature.Signed.UsesVariable(profile.VarTarget) {
		return candidates
	}
	path, query, _ := strings.Cut(r.Target, "?")
	if query != "" {
		query = "?" + query
	}
	stripped := strings.TrimSuffix(path, "/")
	targets := []string{path, stripped + query, stripped + "/" + query, (&url.URL{Path: path}).EscapedPath() + query,
		r.Header.Get("X-Forwarded-Prefix") + r.Target, r.Header.Get("X-Forwarded-Uri"), r.Header.Get("X-Original-Uri"), "/" + query}
	for rest, n := path, 0; n < maxStrippedSegments; n++ {
		_, rest, _ = strings.Cut(strings.TrimPrefix(rest, "/"), "/")
		targets = append(targets, "/"+rest+query)
	}
	for _, target := range targets {
		if target != "" && !slices.ContainsFunc(candidates, func(existing candidate[string]) bool { return existing.value == target }) {
			candidates = append(candidates, candidate[string]{value: target, cause: fmt.Sprintf(
				"Another path: the request was signed for %q, not %q. Verify with the path and query of the destination's URL, before any proxy or router changes them.",
				target, r.Target)})
		}
	}
	return candidates
}
