package filter

import (
	"encoding/json/jsontext"
	"strconv"
	"sync"

	"github.com/tidings/tidings/internal/platform/rawjson"
)

// MatchData reports whether data matches the filter. See Group.MatchFilters for the preconditions on data.
func (f *Filter) MatchData(data []byte) bool {
	var results [1]bool
	f.singletonGroup.matchInto(data, results[:])
	return results[0]
}

// A Group evaluates many filters in one pass over the data. It is safe for concurrent use.
type Group struct {
	filters  []*Filter
	pathTrie pathNode
}

// NewGroup returns a Group of filters. A nil filter matches all data.
func NewGroup(filters []*Filter) *Group {
	g := &Group{filters: filters}
	for i, f := range filters {
		if f != nil {
			for _, c := range f.comparisons {
				g.pathTrie.insertCheck(c.path, check{c, i})
			}
		}
	}
	return g
}

// MatchFilters reports, for each filter, whether data matches it. data must be a JSON object without duplicate member names.
// It is read at most once, and only up to the last value that a filter refers to. Malformed JSON does not match.
func (g *Group) MatchFilters(data []byte) []bool {
	results := make([]bool, len(g.filters))
	g.matchInto(data, results)
	return results
}

func (g *Group) matchInto(data []byte, results []bool) {
	s := matchStatePool.Get().(*matchState)
	defer matchStatePool.Put(s)

	s.scanner = rawjson.OpenScanner(data)
	defer s.scanner.Close()
	s.pendingCheckCount = g.pathTrie.subtreeCheckCount
	s.invertedResults = append(s.invertedResults[:0], make([]bitSet, len(g.filters))...)
	err := s.visitValue(&g.pathTrie)
	for i, f := range g.filters {
		results[i] = f == nil || (err == nil && f.root.evaluateExpression(f.absentResults^s.invertedResults[i]))
	}
}

// matchStatePool avoids allocating invertedResults for each event.
var matchStatePool = sync.Pool{New: func() any { return new(matchState) }}

// A matchState is the state of one pass over an event's data.
type matchState struct {
	scanner           *rawjson.Scanner
	pendingCheckCount int      // checks whose value may still appear in the data
	invertedResults   []bitSet // for each filter, the comparisons whose result differs from that for an absent value
}

// visitValue consumes the next value, whose path corresponds to trieNode. trieNode is nil if no filter refers to that path.
func (s *matchState) visitValue(trieNode *pathNode) error {
	if trieNode == nil {
		_, err := s.scanner.ReadValue()
		return err
	}
	// After this value, every check in its subtree is resolved, including those whose path is absent.
	defer func(remainingCount int) { s.pendingCheckCount = remainingCount }(s.pendingCheckCount - trieNode.subtreeCheckCount)

	kind := s.scanner.PeekKind()
	if trieNode.children != nil && (kind == jsontext.KindBeginObject || kind == jsontext.KindBeginArray) {
		s.evaluateChecks(trieNode, value{kind: kind})
		return s.visitChildren(trieNode, kind)
	}
	raw, err := s.scanner.ReadValue()
	if err == nil {
		s.evaluateChecks(trieNode, parseValue(raw))
	}
	return err
}

func (s *matchState) evaluateChecks(trieNode *pathNode, v value) {
	s.pendingCheckCount -= len(trieNode.checks)
	for _, c := range trieNode.checks {
		if c.matchesValue(v) != c.requiresAbsent {
			s.invertedResults[c.filterIndex] |= c.bit
		}
	}
}

// visitChildren visits the members of an object or the elements of an array, until no check is pending.
func (s *matchState) visitChildren(trieNode *pathNode, kind jsontext.Kind) error {
	if _, err := s.scanner.ReadToken(); err != nil {
		return err
	}
	var digits [20]byte
	for index := int64(0); s.pendingCheckCount > 0; index++ {
		if next := s.scanner.PeekKind(); next == jsontext.KindEndObject || next == jsontext.KindEndArray {
			_, err := s.scanner.ReadToken()
			return err
		}
		var name []byte
		if kind == jsontext.KindBeginArray {
			name = strconv.AppendInt(digits[:0], index, 10)
		} else {
			quoted, err := s.scanner.ReadValue()
			if err != nil {
				return err
			}
			name = rawjson.ConvertToText(quoted)
		}
		if err := s.visitValue(trieNode.children[string(name)]); err != nil {
			return err
		}
	}
	return nil
}
