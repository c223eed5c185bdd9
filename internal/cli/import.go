package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tidings/tidings/internal/cli/sviximport"
	"github.com/tidings/tidings/internal/platform/invisible"
)

const (
	svixTokenVariable      = "SVIX_AUTH_TOKEN"
	importProgressInterval = 2 * time.Second
)

type importCommand struct {
	Svix importSvixCommand `cmd:"" help:"Copy applications, endpoints and event types from a Svix server, whose token is in SVIX_AUTH_TOKEN."`
}

type importSvixCommand struct {
	serverFlags
	From           string `required:"" placeholder:"URL" help:"The Svix server, such as https://api.eu.svix.com."`
	DryRun         bool   `help:"Compare the two servers, and change nothing."`
	Overwrite      bool   `help:"Also replace what was changed in Tidings, and restore what was deleted there."`
	Concurrency    int    `default:"8" help:"Number of applications to import at a time."`
	Profile        string `default:"svix" help:"Profile of the applications: the server's --svix-profile."`
	Ed25519Profile string `name:"ed25519-profile" default:"svix-ed25519" help:"Catalog profile of the endpoints that sign with Ed25519."`
	JSON           bool   `help:"Print the report as JSON."`
}

func (*importSvixCommand) Help() string {
	return "It needs an admin key, only reads from Svix, and can be run again. The exit code is 3 if anything needs your action."
}

func (c *importSvixCommand) Run(ctx context.Context, stdio *standardStreams) error {
	importer, err := c.newImporter()
	if err != nil {
		return err
	}
	s := &session{standardStreams: stdio, ctx: ctx, isJSONOutput: c.JSON}
	var lastReportedAt time.Time
	importer.OnProgress = func(completedCount, totalCount int) {
		if completedCount == totalCount || time.Since(lastReportedAt) >= importProgressInterval {
			lastReportedAt = time.Now()
			s.printNotice(fmt.Sprintf("%s of %s applications", humanize.Comma(int64(completedCount)), humanize.Comma(int64(totalCount))))
		}
	}
	importer.Source.OnRateLimit = func(delay time.Duration) {
		s.printNotice(fmt.Sprintf("Svix's rate limit was reached: waiting for %s", delay.Round(time.Millisecond)))
	}
	report, err := importer.RunImport(ctx)
	if err = errors.Join(convertImportError(err), printImportReport(s, report)); err != nil {
		return err
	}
	if count := report.CountActionableFindings(); count > 0 {
		return newExitError(exitInvalid, "%s your action", formatCount(count, "finding needs", "findings need"))
	}
	return nil
}

func (c *importSvixCommand) newImporter() (*sviximport.Importer, error) {
	token := invisible.TrimText(os.Getenv(svixTokenVariable))
	switch {
	case !isBaseURL(c.From):
		return nil, newExitError(exitUsage, "--from must be a URL such as https://api.eu.svix.com, with no user name or query")
	case token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, newExitError(exitUsage, "%s must contain the Svix server's token, and nothing else", svixTokenVariable)
	case c.Concurrency < 1 || c.Concurrency > sviximport.MaxConcurrency:
		return nil, newExitError(exitUsage, "--concurrency must be between 1 and %d", sviximport.MaxConcurrency)
	}
	endpoint, err := c.resolveEndpoint()
	if err != nil {
		return nil, err
	}
	target, targetReader := c.newClientForEndpoint(endpoint), sviximport.NewAPIReader(endpoint.url, endpoint.key)
	targetReader.HTTP = target.HTTP // its transport protects the data directory's admin key
	return &sviximport.Importer{Source: sviximport.NewAPIReader(c.From, token), Target: target, TargetReader: targetReader, Profile: c.Profile,
		Ed25519Profile: c.Ed25519Profile, Concurrency: c.Concurrency, IsDryRun: c.DryRun, Overwrite: c.Overwrite}, nil
}

// convertImportError gives the error that stopped an import its exit code and remedy.
func convertImportError(err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%w\nThe import did not finish. Run it again to continue", err)
	statusErr, ok := errors.AsType[*sviximport.StatusError](err)
	switch {
	case ok && (statusErr.Status == http.StatusUnauthorized || statusErr.Status == http.StatusForbidden):
		return newExitError(exitDenied, "%w, with a valid organization token in %s", err, svixTokenVariable)
	case ok && statusErr.Status >= http.StatusInternalServerError:
		return exitError{err, exitUnavailable}
	default:
		return err
	}
}

func printImportReport(s *session, report sviximport.Report) error {
	if s.isJSONOutput {
		return s.printJSON(report)
	}
	table := newTableWriter(s.stdout)
	if len(report.Findings) > 0 {
		table.writeRow("RESOURCE", "OUTCOME", "DETAIL")
		for _, finding := range report.Findings {
			table.writeRow(finding.Resource, string(finding.Outcome), finding.Detail)
		}
		fmt.Fprintln(table)
	}
	if report.IsDryRun {
		fmt.Fprintln(table, "Dry run: nothing was changed. The server checks URLs and limits only in a real run.")
		table.writeRow("TYPE", "TO CREATE", "TO UPDATE", "UNCHANGED", "CONFLICTS", "TO SKIP")
	} else {
		table.writeRow("TYPE", "CREATED", "UPDATED", "UNCHANGED", "CONFLICTS", "SKIPPED")
	}
	writeCounts := func(label string, c sviximport.Counts) {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\n", label, c.Created, c.Updated, c.Unchanged, c.Conflicts, c.Skipped)
	}
	writeCounts("event types", report.EventTypes)
	writeCounts("applications", report.Applications)
	writeCounts("endpoints", report.Endpoints)
	return table.Flush()
}
