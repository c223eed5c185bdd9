package profile

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"net/http"
	"strconv"
	"time"
	"unicode"
)

// An Algorithm is a signature algorithm.
type Algorithm string

// The supported algorithms.
const (
	HMACSHA256 Algorithm = "hmac-sha256"
	HMACSHA512 Algorithm = "hmac-sha512"
	HMACSHA1   Algorithm = "hmac-sha1"
	Ed25519    Algorithm = "ed25519"
)

func (a Algorithm) getHashConstructor() func() hash.Hash {
	switch a {
	case HMACSHA512:
		return sha512.New
	case HMACSHA1:
		return sha1.New
	default:
		return sha256.New
	}
}

// An Encoding is a binary-to-text encoding.
type Encoding string

// The supported encodings.
const (
	Hex       Encoding = "hex"       // lowercase
	Base64    Encoding = "base64"    // standard, padded
	Base64URL Encoding = "base64url" // not padded
	Verbatim  Encoding = "text"      // only for secrets: the whole string, prefix included, is the key
)

func (e Encoding) appendEncoded(dst, raw []byte) []byte {
	switch e {
	case Base64:
		return base64.StdEncoding.AppendEncode(dst, raw)
	case Base64URL:
		return base64.RawURLEncoding.AppendEncode(dst, raw)
	default:
		return hex.AppendEncode(dst, raw)
	}
}

func (e Encoding) decodeString(text string) ([]byte, error) {
	switch e {
	case Base64:
		return base64.StdEncoding.DecodeString(text)
	case Base64URL:
		return base64.RawURLEncoding.DecodeString(text)
	default:
		return hex.DecodeString(text)
	}
}

// A Signature describes how requests are signed.
//
// Its header is a list of items joined by Separator: the timestamp after TimestampPrefix, if that
// is set, and then each signature after Prefix. With no Separator, it holds one signature.
type Signature struct {
	Header    string
	Algorithm Algorithm
	Signed    Text
	Encoding  Encoding

	Prefix, TimestampPrefix, Separator string

	// TimestampHeader is the header that contains the signed timestamp, unless it follows TimestampPrefix.
	TimestampHeader string
}

// SignsTimestamp reports whether the send time is signed, so that a receiver can reject replays.
func (s *Signature) SignsTimestamp() bool { return s.Signed.UsesVariable(VarTimestamp) }

// signatureInput is the input of the signature, in segments so that an HMAC never copies the body.
type signatureInput struct{ prefix, body, suffix []byte }

// buildInput uses only transmitted values, so that sender and receiver share this code.
func (s *Signature) buildInput(header http.Header, timestamp, target string, body []byte) signatureInput {
	var input signatureInput
	text, bodyOffset := make([]byte, 0, 128), -1
	for i := range s.Signed {
		switch part := &s.Signed[i]; part.Var {
		case "":
			text = append(text, part.Literal...)
		case VarBody:
			input.body, bodyOffset = body, len(text)
		case VarBodySHA256:
			sum := sha256.Sum256(body)
			text = hex.AppendEncode(text, sum[:])
		case VarTarget:
			text = append(text, target...)
		case VarTimestamp:
			text = append(text, timestamp...)
		default:
			text = append(text, getHeaderValue(header, part.Header)...)
		}
	}
	input.prefix = text
	if bodyOffset >= 0 {
		input.prefix, input.suffix = text[:bodyOffset], text[bodyOffset:]
	}
	return input
}

func (input signatureInput) joinSegments() []byte {
	joined := make([]byte, 0, len(input.prefix)+len(input.body)+len(input.suffix))
	return append(append(append(joined, input.prefix...), input.body...), input.suffix...)
}

// computeSignature returns nil if key has no signing key for s.Algorithm.
func (s *Signature) computeSignature(key Key, input signatureInput) []byte {
	switch material := key.getMaterial(); {
	case s.Algorithm == Ed25519 && material.privateKey != nil:
		return ed25519.Sign(material.privateKey, input.joinSegments())
	case s.Algorithm != Ed25519 && material.hmacKey != nil:
		mac := hmac.New(s.Algorithm.getHashConstructor(), material.hmacKey)
		mac.Write(input.prefix)
		mac.Write(input.body)
		mac.Write(input.suffix)
		return mac.Sum(nil)
	default:
		return nil
	}
}

func (s *Signature) buildHeaderValue(scratch []byte, header http.Header, now time.Time, target string, body []byte, keys []Key) string {
	timestamp := strconv.FormatInt(now.Unix(), 10)
	input := s.buildInput(header, timestamp, target, body)
	value := scratch[:0]
	if s.TimestampPrefix != "" {
		value = append(append(value, s.TimestampPrefix...), timestamp...)
	}
	for _, key := range keys {
		if len(value) > 0 {
			value = append(value, s.Separator...)
		}
		value = s.Encoding.appendEncoded(append(value, s.Prefix...), s.computeSignature(key, input))
	}
	return string(value)
}

// getHeaderValues looks up name as given, then in canonical form. It builds the canonical name on the stack, whereas
// Header.Values would allocate.
func getHeaderValues(header http.Header, name string) []string {
	if values, ok := header[name]; ok {
		return values
	}
	canonical := append(make([]byte, 0, 64), name...)
	for i, c := range canonical {
		if i == 0 || canonical[i-1] == '-' {
			canonical[i] = byte(unicode.ToUpper(rune(c)))
		} else {
			canonical[i] = byte(unicode.ToLower(rune(c)))
		}
	}
	return header[string(canonical)]
}

func getHeaderValue(header http.Header, name string) string {
	if values := getHeaderValues(header, name); len(values) > 0 {
		return values[0]
	}
	return ""
}
