package natsclient

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestSizeGuard_AnyFragmentation_RejectsOnlyOversizedMessages(t *testing.T) {
	for stream, isRejected := range map[string]bool{
		"PING\r\nMSG inbox 1 2\r\n{}\r\nHMSG inbox 1 12 100\r\n": false,
		"PING\r\nMSG inbox 1 101\r\n":                            true,
		"hmsg inbox 1 12\t999999999999999999999\r\n":             true,
		"MSG inbox 1 999999\r 1\r\n":                             true,
		"MSG inbox 1 999999\n":                                   true,
		"INFO " + strings.Repeat("x", 100):                       true,
	} {
		for _, reader := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			content, err := io.ReadAll(&sizeGuard{reader: reader, maxBytes: 100})
			if errors.Is(err, errMessageTooLarge) != isRejected || (string(content) == stream) == isRejected {
				t.Errorf("stream %q: content=%q, err=%v, expected isRejected=%v", stream, content, err, isRejected)
			}
		}
	}
}
