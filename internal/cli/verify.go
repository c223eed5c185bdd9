package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/tidings/tidings/internal/cli/forwarder"
	"github.com/tidings/tidings/internal/cli/signaturecheck"
)

type verifyCommand struct {
	File string `arg:"" optional:"" help:"File with headers, an empty line and the body; with -H, only the body. Default: standard input."`
	signingFlags
	Header []string `short:"H" sep:"none" placeholder:"'NAME: VALUE'" help:"One or more header lines. Repeatable."`
	URL    string   `placeholder:"URL" help:"The destination's URL, or its path and query, for a profile that signs them."`
	At     pastTime `placeholder:"TIME" help:"Validate the timestamp against this time. Default: now."`
}

func (*verifyCommand) Help() string { return "The secret or public key is read from TIDINGS_SECRET." }

func (c *verifyCommand) Run(ctx context.Context, stdio *standardStreams) error {
	eventCatalog, wireProfile, err := c.loadProfile()
	if err != nil {
		return err
	}
	secrets, err := c.readSecrets(ctx, stdio)
	if err != nil {
		return err
	}
	request, err := c.readRequest(ctx, stdio)
	if err != nil {
		return err
	}
	report := signaturecheck.Checker{Profile: wireProfile, OtherProfiles: eventCatalog.ListProfiles(), Secrets: secrets}.CheckRequest(request, c.At.getTimeOrNow())
	if report.Note != "" {
		fmt.Fprintln(stdio.stderr, report.Note)
	}
	if report.Err != nil {
		return fmt.Errorf("rejected: %s", strings.Join(append([]string{report.Err.Error()}, report.Causes...), "\n  "))
	}
	_, err = fmt.Fprintln(stdio.stdout, "verified:", forwarder.FormatEventSummary(report.Event))
	return err
}

func (c *verifyCommand) readRequest(ctx context.Context, stdio *standardStreams) (signaturecheck.Request, error) {
	content, err := stdio.readInput(ctx, c.File)
	request := signaturecheck.Request{Target: "/", Body: content}
	if err != nil {
		return request, err
	}
	if len(c.Header) > 0 {
		if request.Header, err = signaturecheck.ParseHeaders(strings.Join(c.Header, "\n")); err != nil {
			return request, newExitError(exitUsage, "-H: %w", err)
		}
	} else if request, err = signaturecheck.ParseSavedRequest(content); err != nil {
		return request, newExitError(exitInvalid, "%s: %w", getInputName(c.File), err)
	}
	if c.URL != "" {
		request.Target, err = parseURLFlagTarget(c.URL)
	}
	return request, err
}

func parseURLFlagTarget(address string) (string, error) {
	target, err := signaturecheck.ParseRequestTarget(address)
	if err != nil {
		return "", newExitError(exitUsage, "--url: %w", err)
	}
	return target, nil
}
