// Package invisible handles the characters that copying from a web page or a chat adds to text, and that a user cannot see.
package invisible

import (
	"fmt"
	"strings"
	"unicode"
)

// isInvisible reports whether c has no glyph, such as U+200B, or is whitespace outside ASCII, such as U+00A0.
func isInvisible(c rune) bool {
	return c > unicode.MaxASCII && unicode.In(c, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point, unicode.White_Space)
}

// TrimText removes leading and trailing whitespace and invisible characters.
func TrimText(text string) string {
	return strings.TrimFunc(text, func(c rune) bool { return unicode.IsSpace(c) || isInvisible(c) })
}

// CheckText returns an error that names the first invisible character of text. It does not quote text, which may be a secret.
func CheckText(text string) error {
	for _, c := range text {
		if isInvisible(c) {
			return fmt.Errorf("has the invisible character %U: remove it, or retype the value", c)
		}
	}
	return nil
}
