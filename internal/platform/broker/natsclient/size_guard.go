package natsclient

import (
	"bytes"
	"errors"
	"io"
	"strconv"
)

var errMessageTooLarge = errors.New("the NATS server sent a line or announced a message that exceeds MaxMessageBytes")

// A sizeGuard fails at a MSG or HMSG line whose size exceeds maxBytes. The library allocates the announced size
// before it reads the payload, so one line could otherwise exhaust the memory of the process.
//
// Every operation starts a line, so the guard checks all lines and does not track which are payload.
type sizeGuard struct {
	reader   io.Reader
	maxBytes int
	line     []byte // the incomplete last line
	err      error
}

func (g *sizeGuard) Read(buffer []byte) (int, error) {
	if g.err != nil {
		return 0, g.err
	}
	byteCount, err := g.reader.Read(buffer)
	for fragment := range bytes.Lines(buffer[:byteCount]) {
		g.line = append(g.line, fragment...)
		isComplete := fragment[len(fragment)-1] == '\n'
		if len(g.line) > g.maxBytes || (isComplete && g.announcesOversizedMessage()) {
			g.err = errMessageTooLarge
			return 0, g.err
		}
		if isComplete {
			g.line = g.line[:0]
		}
	}
	return byteCount, err
}

func (g *sizeGuard) announcesOversizedMessage() bool {
	operation := bytes.TrimLeft(g.line, "Hh")
	if len(operation) < len("MSG") || !bytes.EqualFold(operation[:len("MSG")], []byte("MSG")) {
		return false
	}
	arguments := bytes.TrimSuffix(g.line, []byte("\r\n"))
	if bytes.ContainsAny(arguments, "\r\n") { // the library would end the arguments elsewhere
		return true
	}
	size, err := strconv.Atoi(string(arguments[bytes.LastIndexAny(arguments, " \t")+1:]))
	return err != nil || size > g.maxBytes
}
