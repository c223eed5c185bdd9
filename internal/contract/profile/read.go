package profile

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/yamltree"
)

type (
	node         = yamltree.Node
	fieldReaders = yamltree.FieldReaders
)

const userAgentHeader = "User-Agent"

var (
	headerNamePattern     = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
	printableASCIIPattern = regexp.MustCompile(`^[ -~]{0,900}$`)
	urlPathPattern        = regexp.MustCompile(`^(/[A-Za-z0-9_-][A-Za-z0-9._-]*)+$`)
	typeNamePattern       = regexp.MustCompile(`^[!-~]{1,200}$`)

	transportHeaders = []string{"connection", "content-encoding", "content-length", "expect", "host",
		"keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade"}
)

// newDefaultProfile returns the parent of a profile that has no `extends`.
func newDefaultProfile() *Profile {
	return &Profile{
		Body: newVariableTemplate(VarEvent),
		Headers: []Header{
			{Name: "Content-Type", Value: Text{{Literal: "application/json"}}},
			{Name: userAgentHeader, Value: Text{{Literal: "Tidings"}}},
		},
		Signature: Signature{Algorithm: HMACSHA256, Encoding: Hex},
		Secret:    SecretFormat{Key: Verbatim},
		Test:      TestSettings{Type: "webhook.test", Data: &Template{Shape: ShapeObject}},
		Timeout:   15 * time.Second,
		Receiver:  Receiver{Tolerance: 5 * time.Minute},
	}
}

// readProfile applies a definition to a copy of parent. Slices are shared with parent, so readers must replace them, never
// modify them.
func readProfile(f yamltree.Field, parent *Profile) *Profile {
	if parent == nil {
		parent = newDefaultProfile()
	}
	p := *parent
	p.Name, p.Extends, p.Description = f.Name, parent.Name, ""
	p.AllowsTemplates = false // not inherited, so that a contract that extends standard is protected
	isValid := f.Value.RunWithoutErrors(func() {
		f.Value.ReadMapping(fieldReaders{
			"extends":     func(*node) {},
			"description": func(n *node) { p.Description = n.ReadTrimmedString() },
			"feedAlias":   func(n *node) { p.FeedAlias = readOptionalString(n, urlPathPattern, "a path such as /v1/changes") },
			"event":       func(n *node) { p.Event = readObjectTemplate(n, eventVars) },
			"body":        func(n *node) { p.Body = readBodyTemplate(n) },
			"omit":        func(n *node) { p.Omit = readPaths(n) },
			"novelty":     func(n *node) { p.HasStringNovelty = yamltree.ReadEnum(n, "array", "string") == "string" },
			"templates":   func(n *node) { p.AllowsTemplates = n.ReadBool() },
			"headers":     p.readHeaders,
			"signature":   p.Signature.readSettings,
			"secret":      p.Secret.readSettings,
			"deliveryId": func(n *node) {
				p.HasPerAttemptDeliveryID = yamltree.ReadEnum(n, "stable", "perAttempt") == "perAttempt"
			},
			"test":      p.Test.readSettings,
			"timeout":   func(n *node) { p.Timeout = n.ReadDuration(time.Millisecond, 5*time.Minute) },
			"retry":     func(n *node) { p.Retry = readRetry(n) },
			"responses": p.Responses.readSettings,
			"disable":   func(n *node) { p.Disable = readDisable(n) },
			"rotation": func(n *node) {
				n.ReadMapping(fieldReaders{"overlap": func(n *node) { p.Overlap = n.ReadDuration(0, maxDuration) }})
			},
			"receiver": p.Receiver.readSettings,
		})
	})
	if isValid {
		p.validateAndResolve(f)
	}
	return &p
}

func readMatchingString(n *node, pattern *regexp.Regexp, description string) string {
	var text string
	if n.RunWithoutErrors(func() { text = n.ReadString() }) && !pattern.MatchString(text) {
		n.ReportError("%.40q is not %s", text, description)
	}
	return text
}

// readOptionalString is readMatchingString, except that null clears an inherited value.
func readOptionalString(n *node, pattern *regexp.Regexp, description string) string {
	if n.Kind == yamltree.Null {
		return ""
	}
	return readMatchingString(n, pattern, description)
}

func readASCII(n *node) string {
	return readOptionalString(n, printableASCIIPattern, "up to 900 characters of printable ASCII")
}

func readHeaderName(n *node) string {
	name := readMatchingString(n, headerNamePattern, "a header name")
	if slices.Contains(transportHeaders, strings.ToLower(name)) {
		n.ReportError("the %s header is reserved for the HTTP transport: remove it", name)
	}
	if strings.EqualFold(name, userAgentHeader) {
		return userAgentHeader
	}
	return name
}

const maxHeaders = 64

func (p *Profile) readHeaders(n *node) {
	p.Headers = slices.Clone(p.Headers)
	seen := map[string]bool{}
	for _, f := range n.ReadFields() {
		name := readHeaderName(f.Key)
		if seen[strings.ToLower(name)] {
			f.Key.ReportError("the %s header is set twice: header names are case-insensitive", name)
		}
		seen[strings.ToLower(name)] = true
		if i := p.findHeaderIndex(name); i >= 0 {
			p.Headers = slices.Delete(p.Headers, i, i+1)
		}
		if f.Value.Kind == yamltree.Null {
			continue
		}
		if len(p.Headers) == maxHeaders {
			f.Key.ReportError("more than %d headers", maxHeaders)
			return
		}
		readASCII(f.Value)
		value := templateScope{variables: headerVars}.readText(f.Value)
		if slices.ContainsFunc(value, func(part Part) bool { return part.Var == VarData && part.Field == nil }) {
			f.Value.ReportError("a header cannot contain all of $data: name a field, as in $data.shop")
		}
		p.Headers = append(p.Headers, Header{Name: name, Value: value})
	}
}

func (s *Signature) readSettings(n *node) {
	n.ReadMapping(fieldReaders{
		"header":          func(n *node) { s.Header = readHeaderName(n) },
		"algorithm":       func(n *node) { s.Algorithm = yamltree.ReadEnum(n, HMACSHA256, HMACSHA512, HMACSHA1, Ed25519) },
		"signed":          func(n *node) { s.Signed = readSignedString(n) },
		"encoding":        func(n *node) { s.Encoding = yamltree.ReadEnum(n, Hex, Base64, Base64URL) },
		"prefix":          func(n *node) { s.Prefix = readASCII(n) },
		"timestampPrefix": func(n *node) { s.TimestampPrefix = readASCII(n) },
		"separator":       func(n *node) { s.Separator = readASCII(n) },
	})
}

func readSignedString(n *node) Text {
	signed, bodyReferenceCount := templateScope{variables: signedVars}.readText(n), 0
	for _, part := range signed {
		if part.Var == VarBody || part.Var == VarBodySHA256 {
			bodyReferenceCount++
		}
	}
	if bodyReferenceCount != 1 {
		n.ReportError("signature.signed must contain $body or $bodySha256 exactly once")
	}
	return signed
}

func (f *SecretFormat) readSettings(n *node) {
	n.ReadMapping(fieldReaders{
		"prefix":       func(n *node) { f.Prefix = readASCII(n) },
		"key":          func(n *node) { f.Key = yamltree.ReadEnum(n, Verbatim, Base64, Hex) },
		"publicPrefix": func(n *node) { f.PublicPrefix = readASCII(n) },
		"reveal":       func(n *node) { f.IsReadable = yamltree.ReadEnum(n, "once", "always") == "always" },
	})
}

func (t *TestSettings) readSettings(n *node) {
	n.ReadMapping(fieldReaders{
		"type": func(n *node) { t.Type = readMatchingString(n, typeNamePattern, "an event type") },
		"data": func(n *node) { t.Data, t.Event = readObjectTemplate(n, testVars), nil },
		"event": func(n *node) {
			t.Event = nil
			if n.Kind != yamltree.Null {
				t.Event = readObjectTemplate(n, testVars)
			}
		},
		"mark": func(n *node) {
			t.Mark = nil
			for _, f := range n.ReadFields() {
				m := templateScope{variables: testVars}.readMember(f)
				if m.Value.Shape != ShapeLiteral || m.Name == noveltyFieldName {
					f.Key.ReportError("each field of test.mark must have a literal scalar value, and cannot be $spread or %s", noveltyFieldName)
				}
				t.Mark = append(t.Mark, m)
			}
		},
	})
	if n.GetValue("data") != nil && n.GetValue("event") != nil && n.GetValue("event").Kind != yamltree.Null {
		n.GetValue("data").ReportError("test.event and test.data are mutually exclusive: remove either one")
	}
}

func readRetry(n *node) RetryPolicy {
	r := RetryPolicy{Factor: 2, MaxDelay: time.Hour}
	n.ReadMapping(fieldReaders{
		"delays": func(n *node) {
			r.Delays = []time.Duration{}
			for _, item := range n.ReadItems() {
				r.Delays = append(r.Delays, item.ReadDuration(0, maxDuration))
			}
		},
		"first":  func(n *node) { r.InitialDelay = n.ReadDuration(time.Millisecond, maxDuration) },
		"factor": func(n *node) { r.Factor = n.ReadNumber(1, 100) },
		"max":    func(n *node) { r.MaxDelay = n.ReadDuration(time.Millisecond, maxDuration) },
		"within": func(n *node) { r.Window = n.ReadDuration(time.Millisecond, maxDuration) },
		"jitter": func(n *node) { r.Jitter = n.ReadNumber(0, 1) },
	})
	hasKey := func(key string) bool { return n.GetValue(key) != nil }
	switch {
	case hasKey("delays") && (hasKey("first") || hasKey("factor") || hasKey("max")):
		n.ReportError("retry takes either delays, or first, factor and max")
	case !hasKey("delays") && (!hasKey("first") || !hasKey("within")):
		n.ReportError("retry replaces the whole policy: set delays, such as [1m, 5m], or first and within")
	case hasKey("max") && r.MaxDelay < r.InitialDelay:
		n.ReportError("retry.max is shorter than retry.first: max=%s, first=%s", tidings.Duration(r.MaxDelay), tidings.Duration(r.InitialDelay))
	}
	r.MaxDelay = max(r.MaxDelay, r.InitialDelay)
	return r
}

func (r *ResponseRules) readSettings(n *node) {
	n.ReadMapping(fieldReaders{
		"redirect":   func(n *node) { r.FailsOnRedirect = yamltree.ReadEnum(n, "retry", "fail") == "fail" },
		"gone":       func(n *node) { r.DisablesOnGone = yamltree.ReadEnum(n, "retry", "disable") == "disable" },
		"retryAfter": func(n *node) { r.MaxRetryAfter = n.ReadDuration(0, maxDuration) },
	})
}

func readDisable(n *node) DisablePolicy {
	var d DisablePolicy
	n.ReadMapping(fieldReaders{
		"after":    func(n *node) { d.MinDuration = n.ReadDuration(0, maxDuration) },
		"failures": func(n *node) { d.MinFailureCount = n.ReadInt(1, 1_000_000) },
	})
	return d
}

func (r *Receiver) readSettings(n *node) {
	n.ReadMapping(fieldReaders{
		"tolerance":   func(n *node) { r.Tolerance = n.ReadDuration(time.Second, maxDuration) },
		"match":       func(n *node) { r.Match = n.ReadStrings() },
		"require":     func(n *node) { r.Require = readPaths(n) },
		"deduplicate": func(n *node) { r.Deduplicate = readPaths(n) },
	})
}

func readPaths(n *node) []Path {
	var paths []Path
	for _, text := range n.ReadStrings() {
		paths = append(paths, strings.Split(text, "."))
	}
	return paths
}
