// Package textfile decodes text files that may start with a byte order mark.
package textfile

import (
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// DecodeText converts content to UTF-8 according to its UTF-8 or UTF-16 byte order mark, and removes the mark.
// Content without a byte order mark is returned unchanged.
func DecodeText(content []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return text, err
}

// ReadFile returns the content of the file at path, decoded by DecodeText.
func ReadFile(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return DecodeText(content)
}

// NewReader returns a reader that decodes source as DecodeText does.
func NewReader(source io.Reader) io.Reader {
	return transform.NewReader(source, unicode.BOMOverride(transform.Nop))
}
