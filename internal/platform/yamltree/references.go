package yamltree

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidings/tidings/internal/platform/textfile"
)

const escapedReferenceStart = "$${"

// referencePattern matches an escape, or anything that starts like a reference, so that a malformed one is reported.
var referencePattern = regexp.MustCompile(`\$\$\{|\$\{(?:(env|file):([^{}]+)\})?`)

// ExpandReferences returns a copy of n in which each ${env:NAME} and ${file:PATH}, at any depth, is replaced by its value.
// $${ is a literal ${. A replacement is never parsed as YAML or expanded again, and no error contains one.
func (n *Node) ExpandReferences() *Node {
	expanded := *n // an alias shares its node with the anchor
	expanded.items, expanded.fields = slices.Clone(n.items), slices.Clone(n.fields)
	for i, item := range n.items {
		expanded.items[i] = item.ExpandReferences()
	}
	for i, field := range n.fields {
		expanded.fields[i].Value = field.Value.ExpandReferences()
	}
	if n.Kind != String {
		return &expanded
	}
	expanded.text = n.expandText()
	if n.HasReference() && jsonNumberPattern.MatchString(expanded.text) {
		expanded.Kind = Number
	} else if n.HasReference() && (expanded.text == "true" || expanded.text == "false") {
		expanded.Kind = Bool
	}
	return &expanded
}

func (n *Node) expandText() string {
	byteCount := 0
	return referencePattern.ReplaceAllStringFunc(n.text, func(reference string) string {
		if reference == escapedReferenceStart {
			return "${"
		}
		if byteCount > MaxBytes {
			return ""
		}
		match := referencePattern.FindStringSubmatch(reference)
		value, err := n.readReference(match[1], strings.TrimSpace(match[2]))
		if byteCount += len(value); byteCount > MaxBytes {
			err = errors.New("the referenced text is larger than 1 MiB")
		}
		if err != nil {
			n.ReportError("%v", err)
		}
		return value
	})
}

func (n *Node) readReference(scheme, name string) (string, error) {
	switch scheme {
	case "env":
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			return value, nil
		}
		return "", fmt.Errorf("environment variable %.100s is unset or empty", name)
	case "file":
		return readReferencedFile(n.ResolvePath(name))
	default:
		return "", errors.New("malformed reference: use ${env:NAME} or ${file:PATH}, or $${ for a literal ${")
	}
}

func readReferencedFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(textfile.NewReader(file), MaxBytes+1))
	if err != nil || len(content) > MaxBytes {
		return string(content), err
	}
	if value := strings.TrimSpace(string(content)); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("file %s is empty", path)
}

// HasReference reports whether a string in n, at any depth, contains a reference.
func (n *Node) HasReference() bool { return len(n.listReferences()) > 0 }

// ListReferencedVariables returns the NAME of each ${env:NAME} in n, at any depth.
func (n *Node) ListReferencedVariables() (names []string) {
	for _, match := range n.listReferences() {
		if match[1] == "env" {
			names = append(names, strings.TrimSpace(match[2]))
		}
	}
	return names
}

func (n *Node) listReferences() [][]string {
	matches := slices.DeleteFunc(referencePattern.FindAllStringSubmatch(n.text, -1), func(match []string) bool {
		return match[0] == escapedReferenceStart
	})
	for _, item := range n.items {
		matches = append(matches, item.listReferences()...)
	}
	for _, field := range n.fields {
		matches = append(matches, field.Value.listReferences()...)
	}
	return matches
}

// ResolvePath interprets a relative path from the directory of n's file.
func (n *Node) ResolvePath(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(n.file.name), path)
}
