package filter

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json/v2"
	"runtime"
	"sync"
	"weak"

	"github.com/tidings/tidings"
)

// A Source is a filter as stored JSON, which is decoded and compiled only on demand. The zero value is no filter.
//
// Sources with the same text share one compiled filter for as long as any of them is reachable.
// Reloading a destination, or changing its other settings, therefore compiles nothing.
type Source struct{ shared *sharedSource }

type sharedSource struct {
	text     []byte
	compiled func() (*Filter, error)

	mu sync.Mutex
	// definition is weak, because it can be 16 times the size of text.
	definition weak.Pointer[tidings.Filter]
}

var (
	sourcesMutex    sync.Mutex
	sourcesByDigest = map[[sha256.Size]byte]weak.Pointer[sharedSource]{}
)

// NewSource encodes definition. Compile validates it.
func NewSource(definition tidings.Filter) (Source, error) {
	text, err := json.Marshal(definition)
	if err != nil {
		_, validationErr := CompileFilter(definition) // names the field
		return Source{}, cmp.Or(validationErr, err)
	}
	return internSource(text), nil
}

func internSource(text []byte) Source {
	digest := sha256.Sum256(text)
	sourcesMutex.Lock()
	defer sourcesMutex.Unlock()
	if shared := sourcesByDigest[digest].Value(); shared != nil {
		return Source{shared}
	}
	source := Source{&sharedSource{text: bytes.Clone(text)}}
	source.shared.compiled = sync.OnceValues(func() (*Filter, error) {
		definition, err := source.decodeText()
		if err != nil {
			return nil, err
		}
		return CompileFilter(*definition)
	})
	sourcesByDigest[digest] = weak.Make(source.shared)
	runtime.AddCleanup(source.shared, deleteCollectedSource, digest)
	return source
}

func deleteCollectedSource(digest [sha256.Size]byte) {
	sourcesMutex.Lock()
	defer sourcesMutex.Unlock()
	if sourcesByDigest[digest].Value() == nil {
		delete(sourcesByDigest, digest)
	}
}

// IsZero reports whether there is no filter.
func (s Source) IsZero() bool { return s.shared == nil }

// GetSize returns the length of the JSON text.
func (s Source) GetSize() int {
	if s.IsZero() {
		return 0
	}
	return len(s.shared.text)
}

// CompileFilter returns the compiled filter, or nil if there is none. Only the first call does any work.
func (s Source) CompileFilter() (*Filter, error) {
	if s.IsZero() {
		return nil, nil
	}
	return s.shared.compiled()
}

// GetDefinition returns the filter, which must not be modified, or nil if there is none or it cannot be decoded.
func (s Source) GetDefinition() *tidings.Filter {
	if s.IsZero() {
		return nil
	}
	definition, _ := s.decodeText() // Compile reports the error
	return definition
}

func (s Source) decodeText() (*tidings.Filter, error) {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	if definition := s.shared.definition.Value(); definition != nil {
		return definition, nil
	}
	definition := &tidings.Filter{}
	if err := json.Unmarshal(s.shared.text, definition); err != nil {
		return nil, err
	}
	s.shared.definition = weak.Make(definition)
	return definition, nil
}

// MarshalJSON returns the stored text.
func (s Source) MarshalJSON() ([]byte, error) {
	if s.IsZero() {
		return []byte("null"), nil
	}
	return s.shared.text, nil
}

// UnmarshalJSON keeps text without decoding it.
func (s *Source) UnmarshalJSON(text []byte) error {
	*s = Source{}
	if string(text) != "null" {
		*s = internSource(text)
	}
	return nil
}
