package profile

import (
	"slices"
	"strings"

	"github.com/tidings/tidings/internal/platform/yamltree"
)

// A reportErrorFunc records an error at one key of a profile or, if the key is inherited, at the profile's name.
type reportErrorFunc func(key, format string, args ...any)

// validateAndResolve checks that the profile's settings are consistent, and computes the fields that are derived from them.
func (p *Profile) validateAndResolve(f yamltree.Field) {
	reportError := func(key, format string, args ...any) {
		errorNode := f.Key
		for _, setting := range f.Value.ReadFields() {
			if setting.Name == key {
				errorNode = setting.Key
			}
		}
		errorNode.ReportError("profile %s: "+format, append([]any{p.Name}, args...)...)
	}
	isComplete := f.Key.RunWithoutErrors(func() {
		requireSetting := func(isMissing bool, key, settingName string) {
			if isMissing {
				reportError(key, "%s is missing: add it, or extend a profile that has it", settingName)
			}
		}
		requireSetting(p.Event == nil, "event", "event")
		requireSetting(p.Signature.Header == "", "signature", "signature.header")
		requireSetting(p.Signature.Signed == nil, "signature", "signature.signed")
		requireSetting(p.Retry.Delays == nil && p.Retry.InitialDelay == 0, "retry", "retry")
	})
	if !isComplete {
		return
	}
	isConsistent := f.Key.RunWithoutErrors(func() {
		p.resolveLayout(reportError)
		p.resolveReceiverChecks(reportError)
		p.resolveSignedHeaders(reportError)
		p.validateSignatureFormat(reportError)
	})
	p.resolveDataMapping()
	p.markedEvent = p.Event.mergeMembers(p.Test.Mark)
	p.isMarkDataDependent = p.HasDataBody() && len(p.Test.Mark) > 0 || slices.ContainsFunc(p.Test.Mark, p.isFieldDataDependent)
	p.sendsDeliveryID = p.Body.usesVariable(VarDeliveryID) || p.Test.Data.usesVariable(VarDeliveryID) || p.Test.Event.usesVariable(VarDeliveryID) ||
		slices.ContainsFunc(p.Headers, func(h Header) bool { return h.Value.UsesVariable(VarDeliveryID) })
	if isConsistent {
		p.validateTestRoundTrip(reportError)
	}
}

// validateTestRoundTrip renders the default test delivery and parses it as a receiver would, because its template may differ
// from the event's.
func (p *Profile) validateTestRoundTrip(reportError reportErrorFunc) {
	request := p.RenderRequest(Message{IsTest: true, DeliveryID: "id"}, nil)
	if received, err := p.UnwrapEvent(request.Header, request.Body); err != nil {
		reportError("test", "a test delivery would be rejected (%v): make test consistent with receiver", err)
	} else if !received.IsTest && len(p.Test.Mark) > 0 {
		reportError("test", "a receiver could not distinguish a test from an event: add $type or the fields of test.mark to the test")
	}
}

func (p *Profile) resolveLayout(reportError reportErrorFunc) {
	p.Layout = Layout{
		Event:      p.Body.findVariablePath(VarEvent),
		DeliveryID: p.Body.findVariablePath(VarDeliveryID),
		ID:         p.Event.findVariablePath(VarID, VarConditionID),
		Type:       p.Event.findVariablePath(VarType),
		Time:       p.Event.findVariablePath(VarOccurredAt, VarOccurredAtMillis, VarOccurredAtUnix),
		Data:       p.Event.findVariablePath(VarData),
	}
	if p.Layout.Event == nil && !p.HasDataBody() {
		reportError("body", "body must be $event, or a mapping with $event as one of its values, or $data")
	}
	if p.HasDataBody() && p.Layout.ID != nil && p.FindVariableHeader(VarID) == "" {
		reportError("body", "a body of $data has no id by which to deduplicate: add a header whose value is $id")
	}
	differsFromEvent := func(m Member) bool {
		i := p.Event.findMemberIndex(m.Name)
		return i < 0 || p.Event.Members[i].Value.JSON != m.Value.JSON
	}
	if len(p.Test.Mark) > 0 && !slices.ContainsFunc(p.Test.Mark, differsFromEvent) {
		reportError("test", "every event has the fields of test.mark, so each would be classified as a test: change test.mark")
	}
	if p.Event.findMemberIndex(noveltyFieldName) >= 0 {
		reportError("event", "the field %s is reserved for an event's novelty dimensions: choose another name", noveltyFieldName)
	}
	for _, name := range []string{completeDataFieldName, omittedDataFieldName} {
		if p.Event.findMemberIndex(name) >= 0 {
			reportError("event", "the field %s is reserved for data that the profile cannot represent: choose another name", name)
		}
	}
}

func (p *Profile) resolveReceiverChecks(reportError reportErrorFunc) {
	layout := &p.Layout
	layout.Key = p.Receiver.Deduplicate
	for _, field := range layout.Key {
		if p.Event.getTemplateAt(field) == nil {
			reportError("receiver", "receiver.deduplicate names %.40s, which is not a field of event", field)
		}
	}
	if id := p.Event.findVariablePath(VarID); layout.Key == nil && id != nil {
		layout.Key = []Path{id}
	}
	for _, name := range p.Receiver.Match {
		if i := p.findHeaderIndex(name); i < 0 {
			reportError("receiver", "receiver.match names %.40s, which is not in headers", name)
		} else if field := p.findInBody(p.Headers[i].Value.GetSingleVariable()); field == nil {
			reportError("receiver", "receiver.match requires the %s header to be a single variable that is also a field of the body", name)
		} else {
			layout.Matches = append(layout.Matches, Match{Header: p.Headers[i].Name, Field: field})
		}
	}
	for _, field := range p.Receiver.Require {
		template := p.Body.getTemplateAt(field)
		if eventPathLength := len(layout.Event); len(field) > eventPathLength && slices.Equal(field[:eventPathLength], layout.Event) {
			template = p.Event.getTemplateAt(field[eventPathLength:])
		}
		if template == nil || template.Shape != ShapeLiteral {
			reportError("receiver", "receiver.require names %.40s, which is not a literal field of the body", field)
			continue
		}
		layout.Required = append(layout.Required, Constant{Field: field, JSON: template.JSON})
	}
}

func (p *Profile) findInBody(v Var) Path {
	if v == "" {
		return nil
	}
	if field := p.Body.findVariablePath(v); field != nil {
		return field
	}
	if field := p.Event.findVariablePath(v); field != nil {
		return slices.Concat(p.Layout.Event, field)
	}
	return nil
}

// resolveSignedHeaders finds the header from which a receiver reads each signed variable.
func (p *Profile) resolveSignedHeaders(reportError reportErrorFunc) {
	signature := &p.Signature
	signature.Signed, signature.TimestampHeader = slices.Clone(signature.Signed), ""
	for i := range signature.Signed {
		part := &signature.Signed[i]
		part.Header = ""
		if slices.Contains([]Var{"", VarBody, VarBodySHA256, VarTarget}, part.Var) || part.Var == VarTimestamp && signature.TimestampPrefix != "" {
			continue
		}
		if part.Header = p.FindVariableHeader(part.Var); part.Header == "" {
			reportError("signature", "$%s is signed, but is not sent to the receiver: add a header whose value is $%[2]s", part.Var)
		}
		if part.Var == VarTimestamp {
			signature.TimestampHeader = part.Header
		}
	}
}

func (p *Profile) validateSignatureFormat(reportError reportErrorFunc) {
	signature := &p.Signature
	const encodingAlphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+/=-_"
	switch {
	case p.findHeaderIndex(signature.Header) >= 0:
		reportError("headers", "%s is signature.header: remove it from headers", signature.Header)
	case signature.Separator == "" && signature.TimestampPrefix != "":
		reportError("signature", "signature.timestampPrefix requires signature.separator")
	case signature.Separator == "" && p.Overlap > 0:
		reportError("rotation", "rotation.overlap requires multiple signatures: set signature.separator, or rotation.overlap to 0s")
	case strings.ContainsAny(signature.Separator, encodingAlphabet) ||
		signature.Separator != "" && (strings.Contains(signature.Prefix, signature.Separator) || strings.Contains(signature.TimestampPrefix, signature.Separator)):
		reportError("signature", "signature.separator could occur inside a prefix or a signature: use a comma, a semicolon or a space")
	case signature.TimestampPrefix != "" && (strings.HasPrefix(signature.Prefix, signature.TimestampPrefix) || strings.HasPrefix(signature.TimestampPrefix, signature.Prefix)):
		reportError("signature", "signature.prefix and signature.timestampPrefix are ambiguous: neither may be empty or a prefix of the other")
	case strings.HasPrefix(signature.Prefix, " ") || strings.HasPrefix(signature.TimestampPrefix, " "):
		reportError("signature", "signature.prefix and signature.timestampPrefix cannot begin with a space: HTTP strips it")
	}
	if f := p.Secret; p.UsesKeyPair() && (f.Key == Verbatim || f.Prefix == "" || f.PublicPrefix == "" || strings.HasPrefix(f.Prefix, f.PublicPrefix)) {
		reportError("secret", "ed25519 requires secret.key to be base64 or hex, and a secret.prefix and secret.publicPrefix that differ")
	}
}
