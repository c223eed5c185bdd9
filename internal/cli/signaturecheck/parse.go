package signaturecheck

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/textfile"
)

const maxSecrets = 8

var requestLinePattern = regexp.MustCompile(`^[A-Z]+\s+(/\S*|https?://\S+)(?:\s+HTTP/[0-9.]+)?$`)

// ParseSavedRequest parses an optional request line, headers, an empty line and the body.
// Its errors never quote the input, because headers can contain credentials.
func ParseSavedRequest(file []byte) (Request, error) {
	rest, err := textfile.DecodeText(file)
	if err != nil {
		return Request{}, err
	}
	r := Request{Target: "/"}
	var headerLines []string // other lines are blank here, so that errors have the file's line numbers
	hasHeaders, hasBody := false, false
	for len(rest) > 0 && !hasBody {
		var rawLine []byte
		rawLine, rest, _ = bytes.Cut(rest, []byte("\n"))
		line := strings.TrimSpace(string(rawLine))
		if match := requestLinePattern.FindStringSubmatch(line); match != nil && !hasHeaders {
			if r.Target, err = ParseRequestTarget(match[1]); err != nil {
				return Request{}, fmt.Errorf("line %d: %w", len(headerLines)+1, err)
			}
			line = ""
		}
		headerLines = append(headerLines, line)
		hasBody = hasHeaders && line == ""
		hasHeaders = hasHeaders || line != ""
	}
	if r.Header, err = ParseHeaders(strings.Join(headerLines, "\n")); err != nil {
		return Request{}, err
	}
	if !hasBody {
		return Request{}, errors.New("no body: expected headers, an empty line, and then the body")
	}
	r.Body, r.MayBeEdited = rest, r.Header.Get("Content-Length") != strconv.Itoa(len(rest))
	return r, nil
}

// ParseHeaders parses "Name: value" lines. A name can occur more than once.
func ParseHeaders(text string) (http.Header, error) {
	lines, err := domain.ParseHeaderLines(text)
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	for _, line := range lines {
		header.Add(line.Name, line.Value)
	}
	return header, nil
}

// ParseRequestTarget returns the path and query of address. An address that starts with "/" is returned unchanged.
func ParseRequestTarget(address string) (string, error) {
	if strings.HasPrefix(address, "/") {
		return address, nil
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", errors.New("expected a URL such as http://127.0.0.1:3000/webhooks")
	}
	return u.RequestURI(), nil
}

// ParseSecrets parses one secret per line.
func ParseSecrets(file []byte) (secrets []string, err error) {
	text, err := textfile.DecodeText(file)
	if err != nil {
		return nil, err
	}
	for line := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\r' || r == '\n' }) {
		if line = strings.TrimSpace(line); line != "" {
			secrets = append(secrets, line)
		}
	}
	if len(secrets) == 0 || len(secrets) > maxSecrets {
		return nil, fmt.Errorf("found %d secrets: expected between 1 and %d, one per line", len(secrets), maxSecrets)
	}
	return secrets, nil
}

// ParseKeys converts each secret with parse, which is a profile's ParseSecret or ParseVerifyingKey.
func ParseKeys(secrets []string, parse func(string) (profile.Key, error)) ([]profile.Key, error) {
	keys := make([]profile.Key, len(secrets))
	for i, secret := range secrets {
		var err error
		if keys[i], err = parse(secret); err != nil {
			return nil, fmt.Errorf("secret %d is invalid: %w", i+1, err)
		}
	}
	return keys, nil
}
