package console

import (
	"embed"
	"path"

	"github.com/tidings/tidings"
)

//go:embed starting_templates/*.json
var startingTemplateFiles embed.FS

// A startingTemplate is a destination template for one service, which the form offers as a starting point.
type startingTemplate struct{ Name, Label string }

var startingTemplates = []startingTemplate{{"teams", "Microsoft Teams"}, {"google-chat", "Google Chat"}, {"pagerduty", "PagerDuty"}}

// applyStartingTemplate fills the template input if the form was submitted by a starting point's button, and reports whether it was.
func (f *form) applyStartingTemplate() bool {
	source, err := startingTemplateFiles.ReadFile(path.Join("starting_templates", f.GetValue("startingTemplate")+".json"))
	if err == nil {
		f.values.Set("template", string(source))
	}
	return err == nil
}

// listStartingTemplates returns nil if d cannot have a template. An operator can choose a profile that allows one.
func (rc *requestContext) listStartingTemplates(d tidings.Destination) []startingTemplate {
	if d.ID != "" && !rc.getKindDescriptor(d.Kind).IsSigned {
		return nil
	}
	if rc.IsOperator() || d.Template != nil {
		return startingTemplates
	}
	if profile, err := rc.service.GetVisibleProfile(rc.getContext(), rc.caller, d.Profile); err != nil || !profile.AllowsTemplates {
		return nil
	}
	return startingTemplates
}
