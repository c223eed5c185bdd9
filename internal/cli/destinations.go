package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
)

type destinationsCommand struct {
	sessionFlags
	List         destinationsList         `cmd:"" default:"withargs" help:"List destinations."`
	Show         destinationsShow         `cmd:"" help:"Show a destination."`
	Counts       destinationsCounts       `cmd:"" help:"Count a destination's deliveries by state."`
	Create       destinationsCreate       `cmd:"" help:"Create a destination, and print its signing secret."`
	Update       destinationsUpdate       `cmd:"" help:"Update the specified options."`
	Pause        destinationsPause        `cmd:"" help:"Pause a destination. Its deliveries stay pending."`
	Resume       destinationsResume       `cmd:"" help:"Activate a paused or disabled destination."`
	Disable      destinationsDisable      `cmd:"" help:"Disable a destination. Its deliveries fail, and can be replayed."`
	Delete       destinationsDelete       `cmd:"" help:"Delete a destination. Its pending deliveries fail."`
	Test         destinationsTest         `cmd:"" help:"Send a test delivery now. Exits with 1 if it fails."`
	RotateSecret destinationsRotateSecret `cmd:"" help:"Replace the signing secret."`
	DryRun       destinationsDryRun       `cmd:"" help:"Evaluate a subscription against recent events."`
}

// A URL path can be a credential, so the table shows only the host.
var destinationTable = tableFormat[tidings.Destination]{"ID TENANT KIND HOST PROFILE STATE TYPES DESCRIPTION", func(d tidings.Destination) []string {
	state := joinNonEmpty(string(d.State), string(d.DisabledReason), getTextIf(d.State == tidings.Active && !d.FailingSince.IsZero(), "failing"))
	return []string{d.ID, d.Tenant, string(d.Kind), d.Host, d.Profile, state, cmp.Or(joinNonEmpty(d.EventTypes...), "(all)"), d.Description}
}}

type destinationsList struct{ listFlags }

func (c *destinationsList) Run(s *session) error {
	return destinationTable.printList(s, c.listFlags, s.client.Destinations(s.ctx, c.getPaging()))
}

type destinationsShow struct{ idArgument }

func (c *destinationsShow) Run(s *session) error {
	return s.printResult(s.client.Destination(s.ctx, c.ID))
}

type destinationsCreate struct {
	ID   string       `placeholder:"ID" help:"The destination id, unique within the tenant. Default: a UUID."`
	Kind tidings.Kind `default:"webhook" help:"One of ${destinationKinds}."`
	destinationOptions
}

// Validate rejects an empty --kind, which the server would replace with the default kind.
func (c *destinationsCreate) Validate() error {
	if c.Kind == "" {
		return errors.New("--kind must not be empty")
	}
	return nil
}

func (c *destinationsCreate) Run(s *session) error {
	if c.URL == nil && c.URLFile == "" {
		return newExitError(exitUsage, "--url or --url-file is required")
	}
	change, err := c.buildChange(s, tidings.Destination{Kind: c.Kind})
	if err != nil {
		return err
	}
	created, err := s.client.CreateDestination(s.ctx, tidings.NewDestination{ID: c.ID, Kind: c.Kind, DestinationChange: change})
	return s.printDestinationWithSecret(created, convertKindError(err))
}

type destinationsUpdate struct {
	idArgument
	destinationOptions
	ifMatchFlag
	Clear []string `enum:"description,alias,metadata,event-types,channels,filter,rate-limit,max-in-flight,timeout,retry,template,headers,auth" placeholder:"OPTION" help:"Options to reset to their defaults: ${enum}."`
}

func (c *destinationsUpdate) Run(s *session) error {
	current, err := s.client.Destination(s.ctx, c.ID)
	if err != nil {
		return err
	}
	change, err := c.buildChange(s, current)
	if err != nil {
		return err
	}
	if err := clearOptions(&change, c.Clear); err != nil {
		return err
	}
	if change == (tidings.DestinationChange{}) {
		return newExitError(exitUsage, "specify at least one option to update")
	}
	return s.printDestinationWithSecret(s.client.ChangeDestination(c.addPrecondition(s.ctx), c.ID, change))
}

const signingSecretNotice = "Save the signing secret now: it is not shown again."

func (s *session) printDestinationWithSecret(destination tidings.Destination, err error) error {
	if err := s.printResult(destination, err); err != nil {
		return err
	}
	if destination.SigningSecret != "" {
		s.printNotice(signingSecretNotice)
	}
	return nil
}

type (
	destinationsPause   struct{ idArgument }
	destinationsResume  struct{ idArgument }
	destinationsDisable struct{ idArgument }
)

func (c *destinationsPause) Run(s *session) error { return s.setDestinationState(c.ID, tidings.Paused) }
func (c *destinationsResume) Run(s *session) error {
	return s.setDestinationState(c.ID, tidings.Active)
}
func (c *destinationsDisable) Run(s *session) error {
	return s.setDestinationState(c.ID, tidings.Disabled)
}

func (s *session) setDestinationState(id string, state tidings.DestinationState) error {
	changed, err := s.client.ChangeDestination(s.ctx, id, tidings.DestinationChange{State: &state})
	if s.isJSONOutput {
		return s.printResult(changed, err)
	}
	return s.printConfirmation(fmt.Sprintf("destination %s is %s", id, changed.State), err)
}

type destinationsDelete struct {
	idArgument
	ifMatchFlag
}

func (c *destinationsDelete) Run(s *session) error {
	return s.printConfirmation("deleted destination "+c.ID, s.client.DeleteDestination(c.addPrecondition(s.ctx), c.ID))
}

type destinationsTest struct {
	idArgument
	EventType string `placeholder:"TYPE" help:"Send the catalog's example of this event type instead of the profile's test body."`
}

func (c *destinationsTest) Run(s *session) error {
	delivery, err := s.client.TestDestination(s.ctx, c.ID, tidings.Test{EventType: c.EventType})
	if err := s.printDelivery(delivery, err); err != nil {
		return err
	}
	if delivery.State != tidings.Succeeded {
		return newExitError(exitFailed, "the test delivery failed: %s", formatOutcome(delivery.LastStatus, delivery.LastFailure))
	}
	return nil
}

type destinationsRotateSecret struct {
	idArgument
	SecretFile string           `placeholder:"FILE" help:"File with the new secret. Default: a generated secret."`
	Overlap    *server.Duration `placeholder:"PERIOD" help:"How long requests are also signed with the previous secret, such as 24h; 0 revokes it now. Default: the profile's overlap."`
}

func (c *destinationsRotateSecret) Run(s *session) error {
	rotation := tidings.Rotation{Overlap: (*tidings.Duration)(c.Overlap)}
	if err := s.readOptionalFiles([]optionalFile{{c.SecretFile, &rotation.SigningSecret}}); err != nil {
		return err
	}
	secret, err := s.client.RotateSecret(s.ctx, c.ID, rotation)
	if err := s.printResult(secret, err); err != nil {
		return err
	}
	if secret.SigningSecret != "" {
		s.printNotice(signingSecretNotice)
	}
	return nil
}

type destinationsDryRun struct {
	subscriptionOptions
	Limit        int    `placeholder:"N" help:"Number of recent events to evaluate, up to 1,000. Default: 100."`
	TemplateFile string `placeholder:"FILE" help:"File with a template, with which the three newest matching events are rendered."`
}

var dryRunTable = tableFormat[tidings.DryRunEvent]{"ID TYPE MATCHES", func(e tidings.DryRunEvent) []string {
	return []string{e.ID, e.Type, cmp.Or(getTextIf(e.Matches, "yes"), "no")}
}}

var previewTable = tableFormat[tidings.DryRunEvent]{dryRunTable.header + " BODY", func(e tidings.DryRunEvent) []string {
	return append(dryRunTable.formatRow(e), cmp.Or(e.Error, e.Body))
}}

func (c *destinationsDryRun) Run(s *session) error {
	filter, err := c.parseFilter(s)
	if err != nil {
		return err
	}
	dryRun := tidings.DryRun{EventTypes: c.EventTypes, Channels: c.Channels, Filter: filter, Baseline: c.Baseline != nil && *c.Baseline, Limit: c.Limit}
	if c.TemplateFile != "" {
		if dryRun.Template, err = s.readObject(s.ctx, c.TemplateFile); err != nil {
			return err
		}
	}
	result, err := s.client.DryRun(s.ctx, dryRun)
	if err != nil || s.isJSONOutput {
		return s.printResult(result, err)
	}
	table := dryRunTable
	if c.TemplateFile != "" {
		table = previewTable
	}
	if err := table.printSlice(s, result.Events); err != nil {
		return err
	}
	return s.printConfirmation(fmt.Sprintf("%d of %d recent events match", result.Matched, len(result.Events)), nil)
}
