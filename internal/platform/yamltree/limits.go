package yamltree

import "github.com/goccy/go-yaml/token"

// MaxBytes is the maximum file size that ParseDocument accepts.
const MaxBytes = 1 << 20

const (
	maxDepth    = 64
	maxEntries  = 5000
	maxKeyBytes = 256
	// maxExpandedSize limits the size of the tree after alias expansion. A node counts as its text plus nodeOverhead.
	maxExpandedSize = 16 * MaxBytes
	nodeOverhead    = 16

	depthLimitMessage        = "nesting depth exceeds 64"
	entryLimitMessage        = "more than 5,000 entries in one list or mapping"
	emptyValueLimitMessage   = "more than 5,000 values are empty: write null or {}"
	keyLengthLimitMessage    = "a key is longer than 256 bytes"
	multipleDocumentsMessage = "a second YAML document: a file must contain one document, with no --- separator"
)

// An openCollection is a list or mapping that has not ended yet.
type openCollection struct {
	column        int  // 0 in flow style
	isFlowMapping bool // true for {…}, false for […]
	entryCount    int
}

// A nestingTracker tracks the nesting of a file from its tokens, without parsing it.
type nestingTracker struct {
	blockStack, flowStack []openCollection
	documentMarkerCount   int
	emptyValueCount       int // the parser shifts its whole token slice for each empty value
}

// checkTokenLimits returns the first token that exceeds a limit, and the error message. It runs before the parser, whose running
// time is quadratic in each limited quantity, and which discards everything after two consecutive --- markers.
func checkTokenLimits(tokens token.Tokens) (*token.Token, string) {
	var tracker nestingTracker
	for _, t := range tokens {
		tracker.addToken(t)
		switch {
		case tracker.documentMarkerCount > 1 && t.Type != token.DocumentHeaderType && t.Type != token.CommentType:
			return t, multipleDocumentsMessage
		case t.NextType() == token.MappingValueType && len(t.Value) > maxKeyBytes:
			return t, keyLengthLimitMessage
		case len(tracker.blockStack)+len(tracker.flowStack) > maxDepth:
			return t, depthLimitMessage
		case tracker.emptyValueCount > maxEntries:
			return t, emptyValueLimitMessage
		case exceedsEntryLimit(tracker.blockStack) || exceedsEntryLimit(tracker.flowStack):
			return t, entryLimitMessage
		}
	}
	return nil, ""
}

func (tracker *nestingTracker) addToken(t *token.Token) {
	switch t.Type {
	case token.DocumentHeaderType:
		tracker.documentMarkerCount++
	case token.SequenceStartType, token.MappingStartType:
		tracker.flowStack = append(tracker.flowStack, openCollection{isFlowMapping: t.Type == token.MappingStartType})
	case token.CollectEntryType:
		tracker.endFlowEntry(t)
	case token.SequenceEndType, token.MappingEndType:
		tracker.endFlowEntry(t)
		tracker.flowStack = tracker.flowStack[:max(len(tracker.flowStack)-1, 0)]
	case token.SequenceEntryType, token.MappingKeyType:
		tracker.beginBlockEntry(t, 2*t.Position.Column+1) // a list may have the same indentation as its key
	case token.MappingValueType:
		if t.Prev != nil && len(tracker.flowStack) == 0 {
			tracker.beginBlockEntry(t.Prev, 2*t.Prev.Position.Column)
		}
	}
}

func (tracker *nestingTracker) endFlowEntry(end *token.Token) {
	if len(tracker.flowStack) == 0 {
		return
	}
	collection, last := &tracker.flowStack[len(tracker.flowStack)-1], end.Prev
	collection.entryCount++
	startsEntry := last.PreviousType() == token.CollectEntryType || last.PreviousType() == token.MappingStartType
	isKeyWithoutValue := collection.isFlowMapping && startsEntry && last.Type != token.MappingStartType
	if isKeyWithoutValue || last.Type == token.MappingValueType {
		tracker.emptyValueCount++
	}
}

// beginBlockEntry counts an entry at column, and closes the collections that are indented further.
func (tracker *nestingTracker) beginBlockEntry(first *token.Token, column int) {
	for len(tracker.blockStack) > 0 && tracker.blockStack[len(tracker.blockStack)-1].column > column {
		tracker.blockStack = tracker.blockStack[:len(tracker.blockStack)-1]
	}
	if len(tracker.blockStack) == 0 || tracker.blockStack[len(tracker.blockStack)-1].column < column {
		tracker.blockStack = append(tracker.blockStack, openCollection{column: column})
	} else if previousType := first.PreviousType(); previousType == token.SequenceEntryType || previousType == token.MappingValueType {
		tracker.emptyValueCount++
	}
	tracker.blockStack[len(tracker.blockStack)-1].entryCount++
}

func exceedsEntryLimit(stack []openCollection) bool {
	return len(stack) > 0 && stack[len(stack)-1].entryCount > maxEntries
}
