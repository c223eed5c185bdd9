// Package yamltree parses YAML into an ordered tree with line numbers, and accumulates validation errors so that one
// run reports all of them.
package yamltree

import (
	"bytes"
	"errors"
	"regexp"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/tidings/tidings/internal/platform/textfile"
)

var jsonNumberPattern = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?$`)

// ParseDocument parses one YAML document. Errors that are recorded later, while reading its nodes, are returned by GetErrors.
func ParseDocument(filename string, source []byte) (*Node, error) {
	f := &sourceFile{name: filename}
	root := &Node{Kind: Null, Line: 1, file: f}
	if body := f.parseSyntax(source); body != nil {
		b := treeBuilder{file: f, anchors: map[string]*Node{}}
		root = b.buildNode(body, 0)
	}
	return root, root.GetErrors()
}

func (f *sourceFile) parseSyntax(source []byte) ast.Node {
	if len(source) > MaxBytes {
		f.reportError(1, "the file is larger than 1 MiB")
		return nil
	}
	source, err := textfile.DecodeText(source)
	if err != nil || !utf8.Valid(source) || bytes.IndexByte(source, 0) >= 0 {
		f.reportError(findInvalidTextLine(source), "invalid UTF-8 or a NUL byte: save the file as UTF-8")
		return nil
	}
	source = bytes.ReplaceAll(source, []byte("\r\n"), []byte("\n"))
	source = bytes.ReplaceAll(source, []byte("\r"), []byte("\n"))
	tokens := lexer.Tokenize(string(source))
	if t, limitMessage := checkTokenLimits(tokens); t != nil {
		f.reportError(t.Position.Line, "%s", limitMessage)
		return nil
	}
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if syntaxError, ok := errors.AsType[yaml.Error](err); ok && syntaxError.GetToken() != nil {
		line := syntaxError.GetToken().Position.Line
		f.reportError(line, "not valid YAML: %.200s%s", syntaxError.GetMessage(), getSyntaxHint(source, line))
		return nil
	} else if err != nil {
		f.reportError(1, "not valid YAML: %v", err)
		return nil
	}
	var body ast.Node
	for _, doc := range parsed.Docs {
		switch {
		case doc.Body == nil || doc.Body.Type() == ast.DirectiveType:
		case body == nil:
			body = doc.Body
		default:
			f.reportError(doc.Body.GetToken().Position.Line, multipleDocumentsMessage)
		}
	}
	return body
}

// getSyntaxHint returns a likely cause of a syntax error at lineNumber that the parser's message omits, or "".
func getSyntaxHint(source []byte, lineNumber int) string {
	lines := bytes.Split(source, []byte("\n"))
	if lineNumber > len(lines) {
		return ""
	}
	switch line := lines[max(lineNumber, 1)-1]; {
	case bytes.ContainsRune(line, '\u00a0'):
		return "; this line has a no-break space: replace it with an ASCII space"
	case bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")):
		return "; indent with spaces, not tabs"
	case bytes.HasPrefix(line, []byte("```")):
		return "; remove the Markdown fence"
	case bytes.Contains(line, []byte("${")):
		return "; quote a string that contains ${…}"
	default:
		return ""
	}
}

func findInvalidTextLine(source []byte) int {
	lineNumber := 1
	for line := range bytes.Lines(source) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return lineNumber
		}
		lineNumber++
	}
	return 1
}

type treeBuilder struct {
	file         *sourceFile
	anchors      map[string]*Node
	expandedSize int
}

func (b *treeBuilder) buildNode(source ast.Node, depth int) *Node {
	n := &Node{Kind: Null, Line: source.GetToken().Position.Line, file: b.file}
	initialSize := b.expandedSize
	if initialSize > maxExpandedSize {
		return n
	}
	if depth > maxDepth {
		n.ReportError(depthLimitMessage)
		return n
	}
	switch source := source.(type) {
	case *ast.AnchorNode:
		n = b.buildNode(source.Value, depth)
		b.anchors[source.Name.GetToken().Value] = n
		return n
	case *ast.AliasNode:
		return b.resolveAlias(n, source.Value.GetToken().Value, depth)
	case *ast.MappingNode:
		b.buildMapping(n, source.Values, depth)
	case *ast.MappingValueNode:
		b.buildMapping(n, []*ast.MappingValueNode{source}, depth)
	case *ast.SequenceNode:
		n.Kind = List
		for _, item := range source.Values {
			n.items = append(n.items, b.buildChild(n, item, depth))
		}
	case *ast.NullNode:
	case *ast.BoolNode:
		n.Kind, n.text = Bool, "false"
		if source.Value {
			n.text = "true"
		}
	case *ast.IntegerNode, *ast.FloatNode, *ast.InfinityNode, *ast.NanNode:
		n.Kind, n.text = Number, source.GetToken().Value
	case *ast.LiteralNode:
		n.Kind, n.text = String, source.Value.Value
	case *ast.StringNode:
		n.Kind, n.text = String, source.Value
		// The parser classifies 1e3, and integers that overflow 64 bits, as strings.
		if source.Token.Type == token.StringType && jsonNumberPattern.MatchString(n.text) {
			n.Kind = Number
		}
	case *ast.MergeKeyNode:
		n.ReportError("the merge key << is not supported: use extends, or alias a whole value")
	default:
		n.ReportError("YAML's %.40s is not supported: use a literal value", source.GetToken().Value)
	}
	b.expandedSize += nodeOverhead + len(n.text)
	n.expandedSize = b.expandedSize - initialSize
	return n
}

func (b *treeBuilder) buildChild(parent *Node, source ast.Node, depth int) *Node {
	n := b.buildNode(source, depth+1)
	parent.height = max(parent.height, n.height+1)
	return n
}

func (b *treeBuilder) resolveAlias(aliasNode *Node, name string, depth int) *Node {
	target, ok := b.anchors[name]
	if !ok {
		aliasNode.ReportError("no anchor &%.40s is defined before this alias", name)
		return aliasNode
	}
	if depth+target.height > maxDepth {
		aliasNode.ReportError(depthLimitMessage)
		return aliasNode
	}
	b.expandedSize += target.expandedSize
	if b.expandedSize > maxExpandedSize {
		aliasNode.ReportError("aliases expand to more than 16 MiB")
		return aliasNode
	}
	return target
}

func (b *treeBuilder) buildMapping(n *Node, pairs []*ast.MappingValueNode, depth int) {
	n.Kind = Map
	lines := make(map[string]int, len(pairs))
	for _, pair := range pairs {
		key := b.buildChild(n, pair.Key, depth)
		value := b.buildChild(n, pair.Value, depth)
		switch key.Kind {
		case Null:
			key.text = pair.Key.GetToken().Value
		case Map, List:
			key.ReportError("a key must be a scalar, not a list or mapping")
		}
		if firstLine, isDuplicate := lines[key.text]; isDuplicate && b.expandedSize <= maxExpandedSize {
			key.ReportError("%.40q is already set on line %d", key.text, firstLine)
		}
		lines[key.text] = key.Line
		n.fields = append(n.fields, Field{Name: key.text, Key: key, Value: value})
	}
}
