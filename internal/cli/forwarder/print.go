// Package forwarder implements tidings listen: it prints received webhooks, or forwards the feed to a local app.
package forwarder

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/platform/terminal"
)

// FormatEventSummary returns the event's type and id on one line, escaped for a terminal.
func FormatEventSummary(e profile.ReceivedEvent) string {
	text := strings.TrimSpace(e.Type + " " + cmp.Or(e.ID, e.Key))
	if e.Attempt > 1 {
		text += fmt.Sprintf(" (attempt %d)", e.Attempt)
	}
	if e.IsTest {
		text += " (test)"
	}
	return terminal.EscapeLine(text)
}

// PrintEntry prints a timestamped line and indented details in a single write.
func PrintEntry(out io.Writer, line string, details ...string) {
	text := strings.Join(append([]string{time.Now().Format(time.TimeOnly) + "  " + line}, details...), "\n")
	fmt.Fprintln(out, terminal.EscapeText(strings.ReplaceAll(text, "\n", "\n  ")))
}
