package bulkpublish

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/platform/textfile"
	"github.com/tidings/tidings/internal/platform/timetext"
)

const (
	// maxEntryBytes is far above the server's default event size limit. It limits the memory used for an unterminated line.
	maxEntryBytes = 16 << 20
	// readBufferBytes limits the cost of counting the lines that are buffered but not yet decoded.
	readBufferBytes = 32 << 10
)

var (
	// ErrMalformed wraps the errors in the input that are detected before it is sent to the server.
	ErrMalformed = errors.New("not an event")

	errEntryTooLarge = fmt.Errorf("size exceeds the limit of %d MiB", maxEntryBytes>>20)
	newline          = []byte("\n")
)

// An entry is one event of a file.
type entry struct {
	tidings.Event
	filePosition
	source []byte
}

type filePosition struct {
	line    int // first line of the event
	item    int // 1-based index in the enclosing array, or 0 outside an array
	ordinal int // 1-based index among all events of the file
}

func (p filePosition) String() string {
	if p.item > 0 {
		return fmt.Sprintf("line %d, item %d", p.line, p.item)
	}
	return fmt.Sprintf("line %d", p.line)
}

func (e entry) wrapWithPosition(err error) error { return fmt.Errorf("%s: %w", e.filePosition, err) }

// readEntries iterates over a sequence of events and arrays of events. It stops at the first error.
func readEntries(file io.Reader) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		r := &entryReader{input: bufio.NewReaderSize(textfile.NewReader(file), readBufferBytes)}
		r.decoder = jsontext.NewDecoder(r, rawjson.AllowUnpairedSurrogates) // decodeEvent rejects invalid UTF-8
		for ordinal := 1; ; ordinal++ {
			e, err := r.readEntry()
			e.ordinal = ordinal
			if errors.Is(err, io.EOF) || !yield(e, err) || err != nil {
				return
			}
		}
	}
}

type entryReader struct {
	input        *bufio.Reader
	decoder      *jsontext.Decoder
	byteCount    int64
	newlineCount int
	readErr      error // io.EOF or the read error; nil until the input ends
}

// Read supplies the decoder's input, and counts bytes and newlines.
func (r *entryReader) Read(p []byte) (int, error) {
	if r.byteCount-r.decoder.InputOffset() > maxEntryBytes {
		return 0, errEntryTooLarge
	}
	if r.readErr != nil {
		return 0, r.readErr
	}
	n, err := r.input.Read(p[:min(len(p), readBufferBytes)])
	r.byteCount, r.newlineCount, r.readErr = r.byteCount+int64(n), r.newlineCount+bytes.Count(p[:n], newline), err
	return n, err
}

// getLineNumber returns the line number of the start of trailingBytes, which is a suffix of the input read so far.
func (r *entryReader) getLineNumber(trailingBytes []byte) int {
	return 1 + r.newlineCount - bytes.Count(trailingBytes, newline)
}

func (r *entryReader) readEntry() (e entry, err error) {
	value, err := r.readValue()
	if r.decoder.StackDepth() > 0 {
		_, itemCount := r.decoder.StackIndex(1)
		e.item = int(itemCount)
	}
	if err != nil {
		return e, r.wrapSyntaxError(e, err)
	}
	e.line = r.getLineNumber(r.decoder.UnreadBuffer()) - bytes.Count(value, newline)
	// In JSON an unescaped CR is always whitespace. Removing it makes the published data independent of line endings.
	e.source = bytes.ReplaceAll(value, []byte("\r\n"), newline)
	if err = decodeEvent(e.source, &e.Event); err == nil && e.item == 0 {
		err = r.checkRestOfLine()
	}
	if err != nil {
		return e, e.wrapWithPosition(fmt.Errorf("%w: %w", ErrMalformed, err))
	}
	return e, nil
}

// checkRestOfLine rejects trailing characters, so that a line with an extra closing brace is not published as a truncated
// event. It does not read past the end of the line.
func (r *entryReader) checkRestOfLine() error {
	const whitespace = " \t\r"
	rest := bytes.TrimLeft(r.decoder.UnreadBuffer(), whitespace)
	for n := 1; len(rest) == 0; n++ {
		peeked, err := r.input.Peek(n)
		if len(peeked) < n {
			if !errors.Is(err, bufio.ErrBufferFull) {
				r.readErr = err
			}
			return nil
		}
		rest = bytes.TrimLeft(peeked[n-1:], whitespace)
	}
	if !strings.ContainsRune("\n{[", rune(rest[0])) {
		return fmt.Errorf("%+q follows its closing brace", rest[:1])
	}
	return nil
}

// readValue returns the next value, and skips the brackets of top-level arrays.
func (r *entryReader) readValue() (jsontext.Value, error) {
	for {
		kind, isInArray := r.decoder.PeekKind(), r.decoder.StackDepth() > 0
		if isOuterBracket := kind == jsontext.KindBeginArray && !isInArray || kind == jsontext.KindEndArray && isInArray; !isOuterBracket {
			return r.decoder.ReadValue()
		}
		if _, err := r.decoder.ReadToken(); err != nil {
			return nil, err
		}
	}
}

// wrapSyntaxError adds the line on which the invalid event starts, because a missing brace is detected only on a later line.
func (r *entryReader) wrapSyntaxError(e entry, err error) error {
	if r.readErr != nil && !errors.Is(r.readErr, io.EOF) {
		return r.readErr
	}
	if errors.Is(err, io.EOF) {
		return io.EOF
	}
	unread := r.decoder.UnreadBuffer()
	e.line = r.getLineNumber(bytes.TrimLeft(unread, ", \t\r\n"))
	if r.decoder.StackDepth() > 0 {
		e.item++
	}
	syntaxErr, isSyntaxErr := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, errEntryTooLarge):
		err = errEntryTooLarge
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("unexpected end of JSON input")
	case isSyntaxErr:
		err = syntaxErr.Err
		errorOffset := min(max(syntaxErr.ByteOffset-r.decoder.InputOffset(), 0), int64(len(unread)))
		if line := r.getLineNumber(unread[errorOffset:]); line > e.line {
			err = fmt.Errorf("%w, on line %d", err, line)
		} else {
			e.line = line
		}
	}
	return e.wrapWithPosition(fmt.Errorf("%w: %w", ErrMalformed, err))
}

const eventFormatHint = `expected an object such as {"type": "order.created", "data": {…}}`

func decodeEvent(source jsontext.Value, event *tidings.Event) error {
	err := rawjson.UnmarshalRequest(source, event, json.RejectUnknownMembers(true))
	syntaxErr, isSyntaxErr := errors.AsType[*jsontext.SyntacticError](err)
	semanticErr, isSemanticErr := errors.AsType[*json.SemanticError](err)
	switch {
	case source.Kind() != jsontext.KindBeginObject:
		return errors.New(eventFormatHint)
	case isSyntaxErr:
		return fmt.Errorf("%w in %s", syntaxErr.Err, syntaxErr.JSONPointer)
	case !isSemanticErr:
		return err
	}
	switch field := strings.TrimPrefix(string(semanticErr.JSONPointer), "/"); {
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("%.64q is not an event field: %s", field, eventFormatHint)
	case field == "occurredAt":
		return errors.New("occurredAt must be " + timetext.Description)
	case field == "subjects":
		return errors.New("subjects must be an array of strings")
	case field == "novelty":
		return errors.New("novelty must be an object of strings")
	default:
		return fmt.Errorf("%.64s must be a string", field)
	}
}
