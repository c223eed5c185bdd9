package console

import (
	"cmp"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/service"
	"github.com/tidings/tidings/internal/sink"
)

type destinationFormData struct {
	Destination  tidings.Destination // has no ID if it is new
	IsURLHidden  bool
	CanBeSigned  bool
	Kinds        []kindOption // the allowed kinds, or that of an existing destination
	SelectedKind sink.Descriptor
	EventTypes   []tidings.EventType
	ProfileNames []string
	// StartingTemplates is empty if the destination cannot have a template.
	StartingTemplates []startingTemplate
	DryRunResult      *tidings.DryRunResult
}

func (rc *requestContext) showNewDestinationForm() error {
	return rc.renderDestinationForm(tidings.Destination{}, nil)
}

func (rc *requestContext) showEditDestinationForm() error {
	d, err := rc.service.GetDestination(rc.getContext(), rc.caller, rc.getPathID())
	if err != nil {
		return err
	}
	rc.Form = newDestinationForm(d, rc.service.GetCatalog().ListEventTypes())
	return rc.renderDestinationForm(d, nil)
}

// renderDestinationForm renders the form for d, which has no ID if it is new.
func (rc *requestContext) renderDestinationForm(d tidings.Destination, dryRunResult *tidings.DryRunResult) error {
	allowedKinds := rc.listDestinationKinds()
	if !rc.IsOperator() {
		tenant, err := rc.service.GetTenant(rc.getContext(), rc.caller, rc.GetTenant())
		if err != nil {
			return err
		}
		allowedKinds = tenant.AllowedKinds
	}
	if rc.Form.GetValue("kind") == "" && len(allowedKinds) > 0 {
		rc.Form.values.Set("kind", string(cmp.Or(d.Kind, allowedKinds[0])))
	}
	if d.ID != "" {
		allowedKinds = []tidings.Kind{d.Kind}
	}
	descriptor, selectedKind := rc.getKindDescriptor(d.Kind), rc.getSelectedKind(d)
	var kinds []kindOption
	for _, kind := range allowedKinds {
		kinds = append(kinds, rc.Form.buildKindOption(rc.getKindDescriptor(kind), kind == selectedKind.Kind))
	}
	return rc.renderPage("destination-form", destinationFormData{
		Destination:       d,
		IsURLHidden:       descriptor.IsURLSecret,
		CanBeSigned:       d.ID == "" || descriptor.IsSigned, // a new destination has no kind yet
		Kinds:             kinds,
		SelectedKind:      selectedKind,
		EventTypes:        rc.service.GetCatalog().ListEventTypes(),
		ProfileNames:      rc.listProfileNames(),
		StartingTemplates: rc.listStartingTemplates(d),
		DryRunResult:      dryRunResult,
	})
}

// getSelectedKind returns the kind of d, or the kind in the form if d is new.
func (rc *requestContext) getSelectedKind(d tidings.Destination) sink.Descriptor {
	return rc.getKindDescriptor(cmp.Or(d.Kind, tidings.Kind(rc.Form.GetValue("kind"))))
}

func (rc *requestContext) createDestination() error {
	caller, err := service.ScopeToTenant(rc.caller, rc.Form.GetValue("tenant"))
	if err != nil {
		return rc.handleFormError(err, rc.showNewDestinationForm)
	}
	if caller.Tenant == "" {
		rc.Form.addFieldError("tenant", "is required")
	}
	return rc.submitDestinationForm(caller, tidings.Destination{}, func(change tidings.DestinationChange) (tidings.Destination, error) {
		return rc.service.CreateDestination(rc.getContext(), rc.withIdempotencyKey(caller),
			tidings.NewDestination{ID: rc.Form.GetValue("id"), Kind: tidings.Kind(rc.Form.GetValue("kind")), DestinationChange: change})
	})
}

func (rc *requestContext) updateDestination() error {
	d, err := rc.service.GetDestination(rc.getContext(), rc.caller, rc.getPathID())
	if err != nil {
		return err
	}
	rc.Form.mergeConcurrentChanges(newDestinationForm(d, rc.service.GetCatalog().ListEventTypes()))
	if err := rc.confirmSecretReplacement(d); err != nil {
		return err
	}
	caller := rc.caller
	caller.IfMatch = d.ETag // covers a change between the merge and the update
	return rc.submitDestinationForm(caller, d, func(change tidings.DestinationChange) (tidings.Destination, error) {
		return rc.service.UpdateDestination(rc.getContext(), caller, d.ID, change)
	})
}

// confirmSecretReplacement adds a field error if the selected profile cannot use the secret of d, until the user accepts a new one.
func (rc *requestContext) confirmSecretReplacement(d tidings.Destination) error {
	profileName := cmp.Or(rc.Form.GetValue("profile"), d.Profile)
	if profileName == d.Profile || rc.Form.HasValueOrError("signingSecret", "confirmNewSecret", "dryRun") {
		return nil
	}
	isReplaced, err := rc.service.IsSecretReplacedByProfile(rc.getContext(), rc.caller, d.ID, profileName)
	if isReplaced {
		rc.Form.addFieldError("confirmNewSecret", "the profile %s cannot use the current secret. Select this to confirm, or keep the profile %s", profileName, d.Profile)
	}
	return err
}

// submitDestinationForm parses the form for d and calls saveChange, or only evaluates the subscription if the form requests a dry run.
func (rc *requestContext) submitDestinationForm(
	caller auth.Caller, d tidings.Destination, saveChange func(tidings.DestinationChange) (tidings.Destination, error),
) error {
	renderForm := func() error { return rc.renderDestinationForm(d, nil) }
	descriptor := rc.getSelectedKind(d)
	if descriptor.IsBroker {
		rc.Form.values.Del("auth.type") // the input is hidden, but still submitted
	}
	if rc.Form.applyStartingTemplate() {
		return renderForm()
	}
	change := rc.Form.parseDestinationChange(d, rc.IsOperator())
	change.Config = rc.Form.parseConfig(descriptor)
	if rc.Form.problem != nil {
		return renderForm()
	}
	if rc.Form.isChecked("dryRun") {
		dryRun := tidings.DryRun{EventTypes: *change.EventTypes, Channels: *change.Channels, Filter: change.Filter, Baseline: *change.Baseline,
			Template: *change.Template, Profile: cmp.Or(rc.Form.GetValue("profile"), d.Profile)}
		result, err := rc.service.EvaluateSubscription(rc.getContext(), caller, dryRun)
		// The form can be that of the first destination, which creates the tenant.
		if err != nil && !tidings.HasCode(err, tidings.CodeNotFound) {
			return rc.handleFormError(err, renderForm)
		}
		return rc.renderDestinationForm(d, &result)
	}
	saved, err := saveChange(change)
	if err != nil {
		return rc.handleFormError(err, renderForm)
	}
	title, noticeKey := "Destination added", "added"
	if d.ID != "" {
		title, noticeKey = "Destination saved", "saved"
	}
	if saved.SigningSecret != "" || saved.PublicKey != d.PublicKey {
		return rc.renderSecret(title, saved)
	}
	return rc.redirectWithNotice(rc.buildResourceURL("destinations", saved.ID, saved.Tenant), noticeKey)
}
