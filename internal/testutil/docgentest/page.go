// Package docgentest extracts the example verifiers from a generated page and runs them.
package docgentest

import (
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// ExtractCodeBlocks returns a page's code blocks, keyed by the text of the preceding heading.
func ExtractCodeBlocks(page []byte) map[string][]string {
	blocks, heading := map[string][]string{}, ""
	for n := goldmark.DefaultParser().Parse(text.NewReader(page)).FirstChild(); n != nil; n = n.NextSibling() {
		switch n.Kind() {
		case ast.KindHeading:
			heading = string(n.Lines().Value(page))
		case ast.KindFencedCodeBlock:
			blocks[heading] = append(blocks[heading], string(n.Lines().Value(page)))
		}
	}
	return blocks
}
