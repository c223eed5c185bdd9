package profile

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	generatedSecretBytes = 32
	minSecretChars       = 8
	minKeyBytes          = 16
	maxSecretBytes       = 1024
	redacted             = "[redacted]"
)

// A SecretFormat describes the syntax of a secret and how a key is derived from it.
type SecretFormat struct {
	Prefix string
	// Key is Verbatim, or the encoding of the key after Prefix.
	Key Encoding
	// PublicPrefix is the prefix of a public key, if the profile signs with a key pair.
	PublicPrefix string
	// IsReadable is true if a destination's secret and header values can be read back. Otherwise a secret is shown once.
	IsReadable bool
}

// A Key is a signing or verification key. It is redacted when formatted or logged, and is safe for concurrent use.
type Key struct {
	// A closure, so that fmt prints only an address even in an unexported field, where it cannot call Format.
	loadMaterial func() keyMaterial
}

func newKey(material keyMaterial) Key { return Key{func() keyMaterial { return material }} }

func (k Key) getMaterial() keyMaterial {
	if k.loadMaterial == nil {
		return keyMaterial{}
	}
	return k.loadMaterial()
}

type keyMaterial struct {
	hmacKey          []byte
	privateKey       ed25519.PrivateKey
	publicKey        ed25519.PublicKey
	encodedPublicKey string
}

func (Key) String() string { return redacted }

// Format implements fmt.Formatter.
func (Key) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// LogValue implements slog.LogValuer.
func (Key) LogValue() slog.Value { return slog.StringValue(redacted) }

// GetPublicKey returns the encoded public key, or "" for a symmetric key.
func (k Key) GetPublicKey() string { return k.getMaterial().encodedPublicKey }

// NewSecret returns a random secret in the profile's format.
func (p *Profile) NewSecret() string {
	keyBytes := make([]byte, generatedSecretBytes)
	rand.Read(keyBytes)
	return p.encodeSecret(keyBytes)
}

func (p *Profile) encodeSecret(keyBytes []byte) string {
	if p.UsesKeyPair() {
		keyBytes = ed25519.NewKeyFromSeed(keyBytes)
	}
	return string(p.Secret.Key.appendEncoded([]byte(p.Secret.Prefix), keyBytes))
}

// ParseSecret parses a signing secret. Its errors never contain the secret.
func (p *Profile) ParseSecret(secret string) (Key, error) {
	switch {
	case secret == "":
		return Key{}, errors.New("the secret is empty")
	case len(secret) > maxSecretBytes:
		return Key{}, fmt.Errorf("the secret is longer than %d bytes", maxSecretBytes)
	case !utf8.ValidString(secret) || strings.ContainsFunc(secret, unicode.IsControl):
		return Key{}, errors.New("the secret contains a control character, such as a line break, or invalid UTF-8: remove it")
	case p.UsesKeyPair():
		return p.parsePrivateKey(secret)
	case p.Secret.Key == Verbatim:
		if utf8.RuneCountInString(secret) < minSecretChars || secret == p.Secret.Prefix || strings.TrimSpace(secret) == "" {
			return Key{}, fmt.Errorf("the secret is too short: use at least %d characters", minSecretChars)
		}
		return newKey(keyMaterial{hmacKey: []byte(secret)}), nil
	}
	keyBytes := p.Secret.decodeKey(secret, p.Secret.Prefix)
	if len(keyBytes) < minKeyBytes {
		return Key{}, fmt.Errorf("profile %s requires a secret with prefix %q followed by at least %d bytes in %s",
			p.Name, p.Secret.Prefix, minKeyBytes, p.Secret.Key)
	}
	return newKey(keyMaterial{hmacKey: keyBytes}), nil
}

// ParseVerifyingKey parses a receiver's key: a secret or, for a key pair, the public key.
func (p *Profile) ParseVerifyingKey(text string) (Key, error) {
	if !p.UsesKeyPair() || strings.HasPrefix(text, p.Secret.Prefix) && !strings.HasPrefix(text, p.Secret.PublicPrefix) {
		return p.ParseSecret(text)
	}
	keyBytes := p.Secret.decodeKey(text, p.Secret.PublicPrefix)
	if len(keyBytes) != ed25519.PublicKeySize {
		return Key{}, fmt.Errorf("profile %s requires a public key with prefix %q followed by 32 bytes in %s", p.Name, p.Secret.PublicPrefix, p.Secret.Key)
	}
	return newKey(p.newPublicKeyMaterial(keyBytes)), nil
}

func (p *Profile) parsePrivateKey(secret string) (Key, error) {
	keyBytes := p.Secret.decodeKey(secret, p.Secret.Prefix)
	if !strings.HasPrefix(secret, p.Secret.Prefix) || len(keyBytes) != ed25519.SeedSize && len(keyBytes) != ed25519.PrivateKeySize {
		return Key{}, fmt.Errorf("profile %s requires a private key with prefix %q followed by 32 or 64 bytes in %s", p.Name, p.Secret.Prefix, p.Secret.Key)
	}
	privateKey := ed25519.NewKeyFromSeed(keyBytes[:ed25519.SeedSize])
	if len(keyBytes) == ed25519.PrivateKeySize && !privateKey.Equal(ed25519.PrivateKey(keyBytes)) {
		return Key{}, errors.New("the last 32 bytes of the private key are not the public key of its 32-byte seed")
	}
	material := p.newPublicKeyMaterial(privateKey[ed25519.SeedSize:])
	material.privateKey = privateKey
	return newKey(material), nil
}

func (p *Profile) newPublicKeyMaterial(publicKey []byte) keyMaterial {
	return keyMaterial{publicKey: publicKey, encodedPublicKey: string(p.Secret.Key.appendEncoded([]byte(p.Secret.PublicPrefix), publicKey))}
}

// decodeKey returns nil if text is not in the format's encoding. As in other webhook libraries, the prefix and padding
// are optional. After the prefix, base64 may use the URL-safe alphabet.
func (f SecretFormat) decodeKey(text, prefix string) []byte {
	text, hasPrefix := strings.CutPrefix(text, prefix)
	if f.Key == Base64 {
		if hasPrefix { // otherwise an underscore may end the prefix of another kind of key, such as whsk_
			text = strings.NewReplacer("-", "+", "_", "/").Replace(text)
		}
		text += "==="[:(4-len(text)%4)%4]
	}
	keyBytes, err := f.Key.decodeString(text)
	if err != nil {
		return nil
	}
	return keyBytes
}
