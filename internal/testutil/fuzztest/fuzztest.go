// Package fuzztest runs a fuzz target on deterministic mutations of its seeds, so that go test exercises it without -fuzz.
package fuzztest

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// RunWithMutations runs target on seeds and on mutationCount mutations of them. With -fuzz, these form the initial corpus.
func RunWithMutations(f *testing.F, mutationCount int, seeds []string, target func(t *testing.T, input string)) {
	f.Helper()
	for _, seed := range seeds {
		f.Add(seed)
	}
	m := mutator{rand.New(rand.NewPCG(1, 2)), seeds}
	for range mutationCount {
		f.Add(m.generateInput())
	}
	f.Fuzz(func(t *testing.T, input string) {
		t.Cleanup(func() {
			if t.Failed() {
				t.Logf("input: %q", input)
			}
		})
		target(t, input)
	})
}

var (
	// Mutating whole words and lines reaches more parser states than mutating bytes.
	wordPattern = regexp.MustCompile(`(?s)\w+|.`)
	linePattern = regexp.MustCompile(`.*\n|.+`)

	edgeCaseTokens = []string{"", " ", "\t", "\n", "\r\n", "\x00", "\xff", "\uFEFF", "é", ",", "=", ".", ":", ": ", "- ", "? ", "#", `"`, "'", `\`,
		"{", "}", "[", "]", "{}", "[]", `""`, "$", "&a ", "*a", "<<", "!!str ", "!a ", "|", ">", "---\n", "~", "null", "true",
		"0", "-1", "0.5", "1e999", "99999999999999999999", "0s", "9999999d", strings.Repeat("A", 300)}
)

type mutator struct {
	*rand.Rand
	seeds []string
}

func (m mutator) pickRandom(choices []string) string {
	if len(choices) == 0 {
		return ""
	}
	return choices[m.IntN(len(choices))]
}

func (m mutator) generateInput() string {
	text := m.mutateText(m.pickRandom(m.seeds))
	for m.IntN(3) == 0 {
		text = m.mutateText(text)
	}
	return text
}

func (m mutator) mutateText(text string) string {
	tokenPattern := wordPattern
	if m.IntN(3) == 0 {
		tokenPattern = linePattern
	}
	tokens := append(tokenPattern.FindAllString(text, -1), "")
	index, replacement := m.IntN(len(tokens)), m.pickRandom(edgeCaseTokens)
	if m.IntN(2) == 0 {
		replacement = m.pickRandom(tokenPattern.FindAllString(m.pickRandom(m.seeds), -1))
	}
	switch m.IntN(8) {
	case 0:
		tokens[index] = ""
	case 1:
		tokens[index] = strings.Repeat(tokens[index], 2<<m.IntN(6))
	case 2:
		return text[:m.IntN(len(text)+1)]
	case 3, 4:
		tokens = slices.Insert(tokens, index, replacement)
	default:
		tokens[index] = replacement
	}
	return strings.Join(tokens, "")
}
