package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"

	"github.com/tidings/tidings/internal/cli/bulkpublish"
	"github.com/tidings/tidings/internal/platform/terminal"
)

type publishCommand struct {
	File string `arg:"" optional:"" help:"One event, JSON Lines or a JSON array. Default: standard input."`
	sessionFlags
	Again  bool   `help:"Publish every event under a new id, even if it has an id in the file."`
	Resume string `placeholder:"RUN" help:"Continue the run with this id: skip the events that it has already published."`
}

func (*publishCommand) Help() string {
	return `Example event: {"type": "order.created", "data": {"total": 12}}. An event is skipped only if its id is already published, or with --resume.`
}

func (c *publishCommand) Run(s *session) error {
	file, err := s.openInput(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	publisher := bulkpublish.Publisher{Client: s.client, Run: bulkpublish.Run{ID: cmp.Or(c.Resume, bulkpublish.NewRunID()), ReplacesIDs: c.Again}}
	summary, err := publishWithProgress(s.ctx, &publisher, file, s.stderr)
	if s.isJSONOutput {
		err = errors.Join(err, s.printJSON(summary))
	} else if err == nil || summary.LastID != "" {
		fmt.Fprintln(s.stdout, formatPublishSummary(summary, err == nil && !c.Again && c.Resume == ""))
	}
	if errors.Is(err, bulkpublish.ErrMalformed) {
		err = exitError{err, exitInvalid}
	} else if errors.Is(err, context.Canceled) {
		err = newExitError(exitInterrupted, "interrupted")
	}
	if err != nil {
		return fmt.Errorf("%s: %w%s", getInputName(c.File), err, c.formatResumeHint(summary, err))
	}
	return nil
}

// formatResumeHint returns the command that finishes a failed run, or "" if the run cannot have published an event.
func (c *publishCommand) formatResumeHint(summary bulkpublish.Summary, err error) string {
	// If the response was lost, even the first batch may have been stored.
	if summary.LastID == "" && !slices.Contains([]int{exitFailed, exitUnavailable, exitInterrupted}, getExitCode(err)) {
		return ""
	}
	arguments := slices.Clone(os.Args)
	if c.Resume == "" {
		arguments = slices.Insert(arguments, 1+slices.Index(arguments, "publish"), "--resume", summary.RunID)
	}
	for i, argument := range arguments {
		if !shellWordPattern.MatchString(argument) {
			arguments[i] = quoteForShell(argument)
		}
	}
	return fmt.Sprintf("\nTo publish the remaining events without duplicates, run this%s:\n  %s",
		getTextIf(isStandardInput(c.File), " with the same input from its start"), strings.Join(arguments, " "))
}

// shellWordPattern matches an argument that needs no quotes.
var shellWordPattern = regexp.MustCompile(`^[\w./:=-]+$`)

func formatCount(count int, singular, plural string) string {
	return fmt.Sprint(count, " ", english.PluralWord(count, singular, plural))
}

func formatPublishSummary(summary bulkpublish.Summary, shouldSuggestAgain bool) string {
	text := fmt.Sprintf("published %s, with %s", formatCount(summary.Published, "event", "events"), formatCount(summary.Deliveries, "delivery", "deliveries"))
	if summary.Skipped > 0 {
		text += fmt.Sprintf("; skipped %d already published", summary.Skipped)
		if shouldSuggestAgain {
			text += " (--again republishes them)"
		}
	}
	if summary.Published+summary.Skipped == 1 {
		text += ": " + terminal.EscapeLine(summary.LastID)
	}
	return text
}

// publishWithProgress shows a progress bar if display is a terminal. The bar is indeterminate if file is a pipe.
func publishWithProgress(ctx context.Context, publisher *bulkpublish.Publisher, file io.Reader, display io.Writer) (bulkpublish.Summary, error) {
	if !terminal.IsTerminal(display) || terminal.IsTerminal(file) {
		return publisher.PublishFile(ctx, file)
	}
	bar := progressbar.NewOptions64(getFileSize(file), progressbar.OptionSetWriter(display), progressbar.OptionShowBytes(true),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())
	defer func() { _ = errors.Join(bar.Exit(), bar.Clear()) }() // a display error must not fail the command
	publisher.OnProgress = func(summary bulkpublish.Summary) {
		bar.Describe(formatCount(summary.Published+summary.Skipped, "event", "events"))
	}
	return publisher.PublishFile(ctx, io.TeeReader(file, progressWriter{bar}))
}

// A progressWriter advances bar and ignores its errors, such as when the file grows, so that they do not abort the read.
type progressWriter struct{ bar *progressbar.ProgressBar }

func (w progressWriter) Write(p []byte) (int, error) {
	_ = w.bar.Add(len(p))
	return len(p), nil
}

// getFileSize returns the size of input in bytes, or -1 if it is not a non-empty regular file.
func getFileSize(input io.Reader) int64 {
	if file, ok := input.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			return info.Size()
		}
	}
	return -1
}
