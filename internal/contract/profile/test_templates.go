package profile

// ListTestTemplates returns the templates, other than Event, from which the event of a test delivery is rendered.
func (p *Profile) ListTestTemplates() []*Template {
	if p.Test.Event != nil {
		return []*Template{p.Test.Event, p.markedEvent}
	}
	return []*Template{p.markedEvent}
}
