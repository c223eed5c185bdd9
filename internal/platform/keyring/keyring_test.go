package keyring_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/tidings/tidings/internal/platform/keyring"
	"github.com/tidings/tidings/internal/testutil"
)

func TestDecryptValue_TamperedCiphertextOrAdditionalData_ReturnsError(t *testing.T) {
	ring, additionalData := keyring.New(), []byte("row 1")
	ciphertext := ring.EncryptValue([]byte("secret"), additionalData)
	if actual, err := ring.DecryptValue(ciphertext, additionalData); err != nil || string(actual) != "secret" {
		t.Fatalf("DecryptValue = %q, %v; expected the plaintext", actual, err)
	}
	if _, err := ring.DecryptValue(ciphertext, []byte("row 2")); !errors.Is(err, keyring.ErrDecryptionFailed) {
		t.Errorf("different additionalData: error = %v, expected ErrDecryptionFailed", err)
	}
	for i := range ciphertext {
		tampered := bytes.Clone(ciphertext)
		tampered[i] ^= 1
		for _, corrupted := range [][]byte{tampered, ciphertext[:i]} {
			if _, err := ring.DecryptValue(corrupted, additionalData); !errors.Is(err, keyring.ErrDecryptionFailed) {
				t.Fatalf("corrupted at byte %d: error = %v, expected ErrDecryptionFailed", i, err)
			}
		}
	}
}

func TestUnwrapKeys_MatchingMasterKey_RestoresKeys(t *testing.T) {
	ring := keyring.New()
	wrapped := ring.WrapKeys("the new master key")
	if _, err := keyring.UnwrapKeys("the old master key", wrapped); err == nil {
		t.Error("UnwrapKeys succeeded with a different master key, expected an error")
	}
	unwrapped := testutil.RequireValue(keyring.UnwrapKeys("the new master key", wrapped))(t)
	if _, err := unwrapped.DecryptValue(ring.EncryptValue([]byte("x"), nil), nil); err != nil {
		t.Error(err)
	}
	if !bytes.Equal(ring.ComputeHash("a", "b"), unwrapped.ComputeHash("a", "b")) {
		t.Error("ComputeHash differs after UnwrapKeys, expected equal hashes")
	}
}

func TestComputeHash_DifferentPartsOrKeys_Differs(t *testing.T) {
	ring := keyring.New()
	if bytes.Equal(ring.ComputeHash("ab", "c"), ring.ComputeHash("a", "bc")) || bytes.Equal(ring.ComputeHash("a"), keyring.New().ComputeHash("a")) {
		t.Error("different parts or keys have equal hashes")
	}
}
