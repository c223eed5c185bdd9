package cli

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/tidings/tidings/internal/platform/invisible"
	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/platform/terminal"
	"github.com/tidings/tidings/internal/platform/textfile"
	"github.com/tidings/tidings/internal/platform/timetext"
	"github.com/tidings/tidings/internal/server"
)

// maxInputBytes limits the size of a file that is read into memory.
const maxInputBytes = 16 << 20

func isStandardInput(file string) bool { return file == "" || file == "-" }

func getInputName(file string) string {
	if isStandardInput(file) {
		return "standard input"
	}
	return file
}

// openInput opens a file, or standard input for "" and "-".
func (stdio *standardStreams) openInput(file string) (io.ReadCloser, error) {
	if !isStandardInput(file) {
		opened, err := os.Open(file)
		if err != nil {
			return nil, exitError{err, exitUsage}
		}
		return opened, nil
	}
	if terminal.IsTerminal(stdio.stdin) {
		fmt.Fprintln(stdio.stderr, "Reading from the terminal. End with Ctrl-D.")
	}
	if file, ok := stdio.stdin.(*os.File); ok {
		return file, nil // unwrapped, so that getFileSize can stat it
	}
	return io.NopCloser(stdio.stdin), nil
}

// readInput returns the contents of file. It returns early if ctx is cancelled during a blocking read.
func (stdio *standardStreams) readInput(ctx context.Context, file string) ([]byte, error) {
	input, err := stdio.openInput(file)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	var content []byte
	readResult := make(chan error, 1)
	go func() {
		var err error
		content, err = io.ReadAll(io.LimitReader(input, maxInputBytes+1))
		readResult <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err = <-readResult:
	}
	if len(content) > maxInputBytes {
		return nil, newExitError(exitInvalid, "%s exceeds the limit of %d MiB", getInputName(file), maxInputBytes>>20)
	}
	return content, err
}

// readText returns the contents of file as UTF-8, with LF line endings and without a byte order mark or surrounding
// whitespace and invisible characters.
func (stdio *standardStreams) readText(ctx context.Context, file string) (string, error) {
	content, err := stdio.readInput(ctx, file)
	if err != nil {
		return "", err
	}
	if content, err = textfile.DecodeText(content); err != nil {
		return "", err
	}
	text := invisible.TrimText(strings.ReplaceAll(string(content), "\r\n", "\n"))
	if text == "" {
		return "", newExitError(exitInvalid, "%s is empty", getInputName(file))
	}
	return text, nil
}

// readJSON returns the JSON value in a file.
func (stdio *standardStreams) readJSON(ctx context.Context, file string) (jsontext.Value, error) {
	text, err := stdio.readText(ctx, file)
	if err != nil {
		return nil, err
	}
	value := jsontext.Value(text)
	if !rawjson.IsValid(value) {
		return nil, newExitError(exitInvalid, "%s is not valid JSON: %w", getInputName(file), json.Unmarshal(value, new(jsontext.Value)))
	}
	return value, nil
}

// readObject returns the JSON object in a file.
func (stdio *standardStreams) readObject(ctx context.Context, file string) ([]byte, error) {
	object, err := stdio.readJSON(ctx, file)
	if err != nil {
		return nil, err
	}
	if object.Kind() != jsontext.KindBeginObject {
		return nil, newExitError(exitInvalid, "%s must contain a JSON object, such as {}", getInputName(file))
	}
	return object, nil
}

// A pastTime is parsed from a time with a UTC offset, Unix seconds, or a duration before now.
type pastTime time.Time

// A futureTime is parsed like a pastTime, except that a duration is added to now.
type futureTime time.Time

func (t *pastTime) UnmarshalText(text []byte) error   { return parseTime((*time.Time)(t), text, -1) }
func (t *futureTime) UnmarshalText(text []byte) error { return parseTime((*time.Time)(t), text, 1) }

// unixTimestampDigits is the required length of a Unix timestamp, so that 30 or 20270102 is not parsed as a time in 1970.
const unixTimestampDigits = 10

func parseTime(result *time.Time, text []byte, direction int64) error {
	var period server.Duration
	if seconds, err := strconv.ParseInt(string(text), 10, 64); err == nil && len(text) == unixTimestampDigits {
		*result = time.Unix(seconds, 0)
	} else if period.UnmarshalText(text) == nil {
		*result = time.Now().Add(time.Duration(direction * int64(period)))
	} else if *result, err = timetext.ParseTime(string(text)); err != nil {
		return fmt.Errorf("%q is not a time: %w, Unix seconds, or a duration such as 90m or 7d", text, err)
	}
	return nil
}

func (t pastTime) getTimeOrNow() time.Time {
	if time.Time(t).IsZero() {
		return time.Now()
	}
	return time.Time(t)
}
