package signaturecheck

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidings/tidings/internal/contract/profile"
)

// listPossibleCauses returns the possible causes when no candidate verifies, the most likely first.
func (c Checker) listPossibleCauses(r Request) (causes []string) {
	p := c.Profile
	if _, err := p.ParseSignatureHeaders(r.Header); err != nil {
		return c.suggestProfiles(r)
	}
	body := r.Body
	if r.MayBeEdited {
		body = bytes.TrimSpace(body)
	}
	if contentLength, err := strconv.Atoi(r.Header.Get("Content-Length")); err == nil && contentLength != len(body) {
		causes = append(causes, fmt.Sprintf("Probably a changed or re-serialised body: Content-Length is %d, but the body has %d bytes.", contentLength, len(body)))
	} else if !hasExpectedFirstMember(p, bytes.TrimSpace(body)) {
		causes = append(causes, fmt.Sprintf("Probably a re-serialised body: %s starts the body with a different field or whitespace. Verify the raw bytes.", p.Name))
	}
	if p.Signature.Signed.UsesVariable(profile.VarTarget) {
		causes = append(causes, fmt.Sprintf("Perhaps another path: %s signs the path and query, here %q. If the destination's URL differs, set --url.", p.Name, r.Target))
	}
	return append(causes, "Perhaps the wrong secret: each destination has its own, and a rotation replaces it. Otherwise the request was altered or forged.")
}

// hasExpectedFirstMember reports whether body starts with the member that profile p writes first.
func hasExpectedFirstMember(p *profile.Profile, body []byte) bool {
	envelope := p.Body
	if envelope.Shape != profile.ShapeObject {
		envelope = p.Event
	}
	if len(envelope.Members) == 0 || envelope.Members[0].IsSpread {
		return true // the first member depends on the event data
	}
	return bytes.HasPrefix(body, []byte("{"+strconv.Quote(envelope.Members[0].Name)+":"))
}

// suggestProfiles returns a cause that lists the profiles whose signature headers are present in r.
func (c Checker) suggestProfiles(r Request) []string {
	var names []string
	for _, p := range c.OtherProfiles {
		if _, err := p.ParseSignatureHeaders(r.Header); err == nil {
			names = append(names, p.Name)
		}
	}
	if names == nil {
		return nil
	}
	return []string{"Probably another profile: the request has the headers of " + strings.Join(names, " or ") + ", but this secret does not verify it with that profile."}
}
