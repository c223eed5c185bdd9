package demo

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/terminal"
	"github.com/tidings/tidings/receiver"
)

// ANSI SGR parameters.
const (
	sgrBold   = "1"
	sgrFaint  = "2"
	sgrGreen  = "32"
	sgrYellow = "33"
)

// A printer writes the demo's output. It is safe for concurrent use.
type printer struct {
	mu       sync.Mutex
	out      io.Writer
	hasColor bool
}

func (p *printer) printLine(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(p.out, format+"\n", args...)
}

func (p *printer) applyStyle(style, text string) string {
	if !p.hasColor {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (p *printer) printStep(style, verb, eventType, detail string) {
	p.printLine("  %s  %s  %-13s  %s", p.applyStyle(sgrFaint, time.Now().Format("15:04:05.000")), p.applyStyle(style, fmt.Sprintf("%-9s", verb)), terminal.EscapeLine(eventType), detail)
}

func (p *printer) printIntroduction(url string) {
	p.printLine("%s is running at %s, in a temporary directory.", p.applyStyle(sgrBold, "Tidings"), url)
	p.printLine("A local receiver verifies each webhook's signature. It fails one request, to demonstrate a retry.\n")
}

func (p *printer) printPublished(events []tidings.Event) {
	for _, event := range events {
		p.printStep(sgrBold, "published", event.Type, p.applyStyle(sgrFaint, string(event.Data)))
	}
}

func (p *printer) printReceived(event receiver.Event, err error, status int) {
	switch {
	case err != nil:
		p.printStep(sgrYellow, "rejected", "", fmt.Sprintf("%v, responded with %d: the receiver has only the original secret", err, status))
	case status != http.StatusOK:
		p.printStep(sgrYellow, "failed", event.Type, fmt.Sprintf("signature verified, responded with %d: retrying in 1 second", status))
	default:
		p.printStep(sgrGreen, "received", event.Type, fmt.Sprintf("signature verified, responded with %d", status))
	}
}

func (p *printer) printDeliverySummary(count int) {
	p.printLine("\nAll %d events were delivered in order: the later ones waited for the retry.", count)
}

func (p *printer) printInstructions(link, url, key, sandboxURL string) {
	p.printLine(`
%s It has a day of sample traffic, including failed deliveries to replay.

  %s

  The link is single-use; after that, sign in with the key below.
  A destination that you add can point at %s

%s, and see its delivery here:

  curl '%s/v1/events?tenant=%s' \
    -H 'Authorization: Bearer %s' \
    -H 'Content-Type: application/json' \
    -d '{"type": "order.created", "data": {"order": "ord_42"}}'

Ctrl-C stops the demo and removes its temporary directory.
`, p.applyStyle(sgrBold, "Open the console."), p.applyStyle(sgrGreen, link), sandboxURL, p.applyStyle(sgrBold, "Publish an event yourself"), url, featuredTenant, key)
}
