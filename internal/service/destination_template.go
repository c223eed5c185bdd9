package service

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/json/jsontext"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// maxPreviewCount bounds the bodies in the result of a dry run.
const maxPreviewCount = 3

// parseTemplate returns the compact form of source and its parsed form. Both are nil if source is empty, null or {}.
func parseTemplate(source json.RawMessage) (json.RawMessage, *profile.DestinationTemplate, error) {
	compacted := jsontext.Value(bytes.TrimSpace(source)).Clone()
	_ = compacted.Compact() // ParseDestinationTemplate reports invalid JSON
	if len(compacted) == 0 || string(compacted) == "null" || string(compacted) == "{}" {
		return nil, nil, nil
	}
	template, err := profile.ParseDestinationTemplate(compacted)
	if err != nil {
		return nil, nil, domain.NewValidationError("template", "%s", err)
	}
	return compacted, template, nil
}

// applyTemplate checks an unchanged template too, because a new profile may not allow one.
func (s *Service) applyTemplate(destination *domain.Destination, currentProfile *profile.Profile, submitted *json.RawMessage) (err error) {
	if submitted != nil {
		if destination.Credentials.Template, _, err = parseTemplate(*submitted); err != nil {
			return err
		}
	}
	switch {
	case destination.Credentials.Template == nil:
		return nil
	case !s.sinks.GetDescriptor(destination.Kind).IsSigned:
		return domain.NewValidationError("template", "cannot be used with %s, whose messages have a fixed format: use a webhook", destination.Kind)
	case !currentProfile.AllowsTemplates && (submitted != nil || destination.State == tidings.Active):
		return domain.NewValidationError("template", "cannot be used with the profile %s, whose format is fixed", currentProfile.Name)
	}
	return nil
}

// A templatePreviewer renders the first matching events of a dry run. The zero value renders none.
type templatePreviewer struct {
	template       *profile.DestinationTemplate
	profile        *profile.Profile
	remainingCount int
}

func (s *Service) newTemplatePreviewer(ctx context.Context, caller auth.Caller, dryRun tidings.DryRun) (*templatePreviewer, error) {
	_, template, err := parseTemplate(dryRun.Template)
	if err != nil || template == nil {
		return &templatePreviewer{}, err
	}
	if dryRun.Profile != "" && caller.HasPermission(auth.OverrideDestinationLimits) {
		caller.Tenant = "" // the caller may choose a profile that the tenant does not use yet
	}
	visibleProfile, err := s.GetVisibleProfile(ctx, caller, dryRun.Profile)
	return &templatePreviewer{template, visibleProfile, maxPreviewCount}, err
}

// addPreview renders only the data that caller may see, because a customer can name a built-in profile that withholds nothing.
func (s *Service) addPreview(p *templatePreviewer, caller auth.Caller, result *tidings.DryRunEvent, event store.Event) {
	if p.remainingCount == 0 || !result.Matches {
		return
	}
	message := profile.Message{Event: event.ToProfileEvent(), DeliveryID: "preview", DestinationID: "preview", Attempt: 1, Now: event.Seq.GetTime()}
	if message.Event.Data = s.selectVisibleData(caller, event); message.Event.Data == nil {
		return
	}
	p.remainingCount--
	body, err := p.profile.RenderTemplate(p.template, message)
	result.Body = string(body)
	if err != nil {
		result.Error = err.Error()
	}
}
