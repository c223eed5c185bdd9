// Package keyring encrypts and hashes the values that must not be stored as plaintext.
//
// It uses envelope encryption: the master key only wraps the keyring's random keys, so rotating it
// rewraps one value and changes no ciphertext or hash.
package keyring

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
)

const (
	keySize  = 32
	saltSize = 16
	// HashSize is the length in bytes of a ComputeHash result.
	HashSize = 16
)

// ErrDecryptionFailed means that a ciphertext was modified, or was encrypted with another key or other additional data.
var ErrDecryptionFailed = errors.New("decryption failed: the ciphertext is corrupt, or the key or additional data differs")

// A Keyring holds an installation's keys.
type Keyring struct {
	encryptionKey, hashKey []byte
}

// New returns a Keyring with random keys.
func New() *Keyring {
	return &Keyring{encryptionKey: generateRandomBytes(keySize), hashKey: generateRandomBytes(keySize)}
}

// WrapKeys returns the keyring's keys, encrypted with masterKey.
func (r *Keyring) WrapKeys(masterKey string) []byte {
	return encryptWithKey([]byte(masterKey), slices.Concat(r.encryptionKey, r.hashKey), nil)
}

// UnwrapKeys reverses WrapKeys.
func UnwrapKeys(masterKey string, wrapped []byte) (*Keyring, error) {
	keys, err := decryptWithKey(nil, []byte(masterKey), wrapped, nil)
	if err != nil {
		return nil, err
	}
	return &Keyring{encryptionKey: keys[:keySize], hashKey: keys[keySize:]}, nil
}

// EncryptValue encrypts value with AEAD. additionalData should identify the row and column, so that
// the ciphertext cannot be decrypted after being copied to another.
func (r *Keyring) EncryptValue(value, additionalData []byte) []byte {
	return encryptWithKey(r.encryptionKey, value, additionalData)
}

// DecryptValue reverses EncryptValue.
func (r *Keyring) DecryptValue(ciphertext, additionalData []byte) ([]byte, error) {
	return r.AppendDecrypted(nil, ciphertext, additionalData)
}

// AppendDecrypted is DecryptValue for a caller that reuses the buffer dst.
func (r *Keyring) AppendDecrypted(dst, ciphertext, additionalData []byte) ([]byte, error) {
	return decryptWithKey(dst, r.encryptionKey, ciphertext, additionalData)
}

// ComputeHash returns the truncated HMAC of parts. The first part should be a domain separation label.
func (r *Keyring) ComputeHash(parts ...string) []byte {
	mac := hmac.New(sha256.New, r.hashKey)
	for _, part := range parts {
		mac.Write(binary.AppendUvarint(nil, uint64(len(part))))
		mac.Write([]byte(part))
	}
	return mac.Sum(nil)[:HashSize]
}

// String redacts the keys.
func (*Keyring) String() string { return "[redacted]" }

func encryptWithKey(key, value, additionalData []byte) []byte {
	salt := generateRandomBytes(saltSize)
	return deriveCipher(key, salt).Seal(slices.Clip(salt), nil, value, additionalData)
}

func decryptWithKey(dst, key, ciphertext, additionalData []byte) ([]byte, error) {
	if len(ciphertext) < saltSize {
		return nil, ErrDecryptionFailed
	}
	value, err := deriveCipher(key, ciphertext[:saltSize]).Open(dst, nil, ciphertext[saltSize:], additionalData)
	if err != nil {
		return nil, ErrDecryptionFailed
	}
	return value, nil
}

// deriveCipher derives a key for one value, because a server can exceed GCM's limit of 2^32 random nonces per key.
func deriveCipher(key, salt []byte) cipher.AEAD {
	derived := panicOnError(hkdf.Key(sha256.New, key, salt, "tidings seal", keySize))
	return panicOnError(cipher.NewGCMWithRandomNonce(panicOnError(aes.NewCipher(derived))))
}

func generateRandomBytes(size int) []byte {
	buffer := make([]byte, size)
	rand.Read(buffer)
	return buffer
}

// panicOnError is for constructors that fail only if the key size is invalid.
func panicOnError[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
