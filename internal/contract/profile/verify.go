package profile

import (
	"crypto/ed25519"
	"crypto/hmac"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidings/tidings"
)

// Reasons for rejecting a request. A receiver responds to ErrSignature with 401, and to the others with 400. No error
// includes request content.
var (
	ErrMalformed = errors.New("malformed request")
	ErrStale     = errors.New("timestamp outside the tolerance")
	ErrSignature = errors.New("no signature matches")
)

// maxSignatures limits the verification work for one request.
const maxSignatures = 32

// UnverifiedSignatures holds the timestamp and signatures parsed from a request's headers.
type UnverifiedSignatures struct {
	Time       time.Time // zero if the profile signs no timestamp
	timestamp  string
	signatures [][]byte
}

// VerifyRequest checks that the request's timestamp is within the profile's tolerance and that one of its signatures matches
// one of keys. It does not parse body. target is the path and query as sent.
func (p *Profile) VerifyRequest(header http.Header, target string, body []byte, keys []Key, now time.Time) error {
	return p.VerifyRequestWithTolerance(header, target, body, keys, now, p.Receiver.Tolerance)
}

// VerifyRequestWithTolerance verifies a request using tolerance instead of the profile's.
func (p *Profile) VerifyRequestWithTolerance(header http.Header, target string, body []byte, keys []Key, now time.Time, tolerance time.Duration) error {
	s := &p.Signature
	unverified, err := p.ParseSignatureHeaders(header)
	if err != nil {
		return err
	}
	// The timestamp has a resolution of one second.
	if age := now.Truncate(time.Second).Sub(unverified.Time); s.SignsTimestamp() && age.Abs() > tolerance {
		direction := "behind"
		if age < 0 {
			direction = "ahead of"
		}
		return fmt.Errorf("%w of %s: it is %s %s this clock", ErrStale, tidings.Duration(tolerance), tidings.Duration(age.Abs()), direction)
	}
	input := s.buildInput(header, unverified.timestamp, target, body)
	for _, key := range keys {
		if s.matchesAnySignature(key, input, unverified.signatures) {
			return nil
		}
	}
	return ErrSignature
}

func (s *Signature) matchesAnySignature(key Key, input signatureInput, signatures [][]byte) bool {
	if s.Algorithm == Ed25519 {
		if key.GetPublicKey() == "" {
			return false
		}
		signedBytes := input.joinSegments()
		for _, signature := range signatures {
			if ed25519.Verify(key.getMaterial().publicKey, signedBytes, signature) {
				return true
			}
		}
		return false
	}
	expected := s.computeSignature(key, input)
	for _, signature := range signatures {
		if expected != nil && hmac.Equal(expected, signature) {
			return true
		}
	}
	return false
}

// ParseSignatureHeaders parses the headers that verification requires. Signatures of other schemes are skipped.
func (p *Profile) ParseSignatureHeaders(header http.Header) (UnverifiedSignatures, error) {
	s := &p.Signature
	var u UnverifiedSignatures
	values := getHeaderValues(header, s.Header)
	if len(values) == 0 || values[0] == "" {
		return u, newMissingHeaderError(s.Header)
	}
	for _, rest := range values {
		for rest != "" {
			var item string
			item, rest = s.cutNextItem(rest)
			if err := u.addItem(s, strings.TrimSpace(item)); err != nil {
				return UnverifiedSignatures{}, fmt.Errorf("%w: the %s header %w", ErrMalformed, s.Header, err)
			}
		}
	}
	for _, part := range s.Signed {
		if part.Header != "" && len(getHeaderValues(header, part.Header)) == 0 {
			return UnverifiedSignatures{}, newMissingHeaderError(part.Header)
		}
	}
	if !s.SignsTimestamp() {
		return u, nil
	}
	timestampHeader := s.Header
	if s.TimestampHeader != "" {
		timestampHeader, u.timestamp = s.TimestampHeader, getHeaderValue(header, s.TimestampHeader)
	}
	seconds, err := strconv.ParseUint(u.timestamp, 10, 48)
	if err != nil {
		return UnverifiedSignatures{}, fmt.Errorf("%w: the %s header has no timestamp in Unix seconds", ErrMalformed, timestampHeader)
	}
	u.Time = time.Unix(int64(seconds), 0)
	return u, nil
}

func (s *Signature) cutNextItem(list string) (item, rest string) {
	if s.Separator == "" {
		return list, ""
	}
	item, rest, _ = strings.Cut(list, s.Separator)
	return item, rest
}

func (u *UnverifiedSignatures) addItem(s *Signature, item string) error {
	if timestamp, ok := strings.CutPrefix(item, s.TimestampPrefix); ok && s.TimestampPrefix != "" {
		if u.timestamp != "" {
			return errors.New("has two timestamps")
		}
		u.timestamp = timestamp
	} else if encoded, ok := strings.CutPrefix(item, s.Prefix); ok {
		if len(u.signatures) == maxSignatures {
			return fmt.Errorf("has more than %d signatures", maxSignatures)
		}
		if signature, err := s.Encoding.decodeString(encoded); err == nil {
			u.signatures = append(u.signatures, signature)
		}
	}
	return nil
}

func newMissingHeaderError(name string) error {
	return fmt.Errorf("%w: the %s header is missing", ErrMalformed, name)
}

// BuildSignedString returns the bytes that a request's signature covers, for display.
func (p *Profile) BuildSignedString(header http.Header, target string, body []byte) ([]byte, error) {
	claim, err := p.ParseSignatureHeaders(header)
	if err != nil {
		return nil, err
	}
	return p.Signature.buildInput(header, claim.timestamp, target, body).joinSegments(), nil
}
