package jsonsearch

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// appendNormalized appends text with its escapes decoded and its case folded. Each character of text gives exactly one rune.
func appendNormalized(dst, text []byte) []byte {
	const lowBits, highBits = 0x0101010101010101, 0x8080808080808080
	dst = slices.Grow(dst, len(text))
	foldTable := getFoldTable()
	for len(text) > 0 {
		// The fast path takes eight ASCII bytes at a time, none of them a backslash.
		for len(text) >= 8 {
			word := binary.LittleEndian.Uint64(text)
			if (word|(word^lowBits*'\\'-lowBits))&highBits != 0 {
				break
			}
			upperCaseBits := (word + lowBits*(0x80-'A')) &^ (word + lowBits*(0x80-'Z'-1)) & highBits
			dst, text = binary.LittleEndian.AppendUint64(dst, word|upperCaseBits>>2), text[8:]
		}
		if len(text) == 0 {
			break
		}
		r, size := decodeCharacter(text)
		if int(r) < len(foldTable) {
			r = foldTable[r]
		} else {
			r = foldRune(r)
		}
		dst, text = utf8.AppendRune(dst, r), text[size:]
	}
	return dst
}

// foldRune converts to upper case first, so that a letter's several lower-case forms, such as σ and ς, are equal.
func foldRune(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// getFoldTable caches foldRune for the Basic Multilingual Plane.
var getFoldTable = sync.OnceValue(func() []rune {
	table := make([]rune, 1<<16)
	for r := range table {
		table[r] = foldRune(rune(r))
	}
	return table
})

const unicodeEscapeSize = len(`\u0000`)

// decodeCharacter returns the first character of text, which may be escaped. A backslash that starts no escape is literal.
func decodeCharacter(text []byte) (r rune, size int) {
	if text[0] != '\\' || len(text) == 1 {
		return utf8.DecodeRune(text)
	}
	if index := strings.IndexByte(`"\/bfnrt`, text[1]); index >= 0 {
		return rune("\"\\/\b\f\n\r\t"[index]), 2
	}
	r, ok := decodeUnicodeEscape(text)
	if !ok {
		return '\\', 1
	}
	if !utf16.IsSurrogate(r) {
		return r, unicodeEscapeSize
	}
	low, _ := decodeUnicodeEscape(text[unicodeEscapeSize:])
	if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
		return r, 2 * unicodeEscapeSize
	}
	return utf8.RuneError, unicodeEscapeSize
}

func decodeUnicodeEscape(text []byte) (r rune, ok bool) {
	if len(text) < unicodeEscapeSize || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	var codeUnit [2]byte
	_, err := hex.Decode(codeUnit[:], text[2:unicodeEscapeSize])
	return rune(binary.BigEndian.Uint16(codeUnit[:])), err == nil
}
