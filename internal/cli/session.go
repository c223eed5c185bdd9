package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/tidings/tidings"
)

// sessionFlags are shared by the commands whose Run method takes a session.
type sessionFlags struct {
	tenantFlags
	JSON bool `help:"Print the output as JSON."`
}

// A session holds the API client and output settings of one command invocation.
type session struct {
	*standardStreams
	ctx          context.Context
	client       *tidings.Client
	tenant       string
	isJSONOutput bool
}

// ProvideSession is called by kong, which finds dependency providers by the prefix Provide.
func (f *sessionFlags) ProvideSession(ctx context.Context, stdio *standardStreams) (*session, error) {
	client, err := f.newTenantClient()
	return &session{stdio, ctx, client, f.Tenant, f.JSON}, err
}

// idArgument is the positional argument of a command that acts on one resource.
type idArgument struct {
	ID string `arg:"" help:"The resource id."`
}

// Validate rejects an empty id, such as an unset shell variable, which would address the collection instead of one resource.
func (a idArgument) Validate() error {
	if a.ID == "" {
		return newExitError(exitUsage, "the id must not be empty")
	}
	return nil
}

// timeRangeFlags filter by acceptance time.
type timeRangeFlags struct {
	Since pastTime `placeholder:"TIME" help:"Start time, inclusive: RFC 3339, or a duration before now such as 90m or 7d."`
	Until pastTime `placeholder:"TIME" help:"End time, exclusive."`
}

// waitFlag is embedded by the commands that start or show a background job.
type waitFlag struct {
	Wait bool `help:"Wait until the job finishes."`
}

const jobPollInterval = 250 * time.Millisecond

// waitForJob polls fetchJob until the job is no longer running.
func waitForJob[Job any](ctx context.Context, job Job, getState func(Job) tidings.JobState, fetchJob func() (Job, error)) (_ Job, err error) {
	for err == nil && getState(job) == tidings.Running {
		select {
		case <-time.After(jobPollInterval):
			job, err = fetchJob()
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return job, err
}

// tenantArgument is the positional alternative to --tenant.
type tenantArgument struct {
	Name string `arg:"" optional:"" help:"The tenant name."`
}

func (a tenantArgument) resolveTenantName(s *session) (string, error) {
	if name := cmp.Or(a.Name, s.tenant); name != "" && name == cmp.Or(s.tenant, a.Name) {
		return name, nil
	}
	return "", newExitError(exitUsage, "specify exactly one tenant, as the argument or with --tenant")
}
