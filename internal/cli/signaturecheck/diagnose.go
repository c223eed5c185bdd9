// Package signaturecheck diagnoses why a request fails verification. It tries combinations of common key, body and path
// errors until the signature matches. A cause found this way is certain; any other starts with "Probably" or "Perhaps".
package signaturecheck

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidings/tidings/internal/contract/profile"
)

// A Request is a received webhook request.
type Request struct {
	Target string // path and query
	Header http.Header
	Body   []byte
	// MayBeEdited is set if an editor may have changed the line endings of Body. Such changes are then not reported as errors.
	MayBeEdited bool
}

// A Checker verifies requests with a receiver's profile and secrets.
type Checker struct {
	Profile       *profile.Profile
	OtherProfiles []*profile.Profile // tried if Profile does not match
	Secrets       []string           // signing secrets or public keys
}

// A Report is the result of CheckRequest. It never contains a secret.
type Report struct {
	// Err is nil if the request verifies. Otherwise it is the error with which a receiver would reject the request.
	Err error
	// Causes are the explanations of Err, each with its fix.
	Causes []string
	// Event is set if Err is nil.
	Event profile.ReceivedEvent
	// Note describes an editor's change that was ignored.
	Note string
}

// CheckRequest verifies r, with now as the current time.
func (c Checker) CheckRequest(r Request, now time.Time) Report {
	p := c.Profile
	event, err := c.verifyAndUnwrap(r, now)
	if err == nil {
		return Report{Event: event}
	}
	match, hasMatch := c.findMatch(p, r)
	if !hasMatch {
		match, hasMatch = c.findMatchInOtherProfiles(r)
	}
	if hasMatch && match.body.isEditorArtifact && r.MayBeEdited {
		r.Body, r.MayBeEdited = match.body.value, false
		report := c.CheckRequest(r, now)
		report.Note = "Line endings added by an editor were removed from the body. Your verifier must receive the signed bytes unmodified."
		return report
	}
	if hasMatch {
		return Report{Err: err, Causes: match.listCauses(p, r, now)}
	}
	return Report{Err: err, Causes: c.listPossibleCauses(r)}
}

func (c Checker) verifyAndUnwrap(r Request, now time.Time) (profile.ReceivedEvent, error) {
	keys, err := ParseKeys(c.Secrets, c.Profile.ParseVerifyingKey)
	if err != nil {
		return profile.ReceivedEvent{}, err
	}
	if err := c.Profile.VerifyRequest(r.Header, r.Target, r.Body, keys, now); err != nil {
		return profile.ReceivedEvent{}, err
	}
	return c.Profile.UnwrapEvent(r.Header, r.Body)
}

// A signatureMatch is a combination of profile, key, body and target for which the signature is valid.
type signatureMatch struct {
	profile  *profile.Profile
	signedAt time.Time
	key      candidate[profile.Key]
	body     candidate[[]byte]
	target   candidate[string]
}

func (c Checker) findMatch(p *profile.Profile, r Request) (signatureMatch, bool) {
	claim, err := p.ParseSignatureHeaders(r.Header)
	if err != nil {
		return signatureMatch{}, false
	}
	keys, targets := listKeyCandidates(p, c.Secrets), listTargetCandidates(p, r)
	for _, body := range listBodyCandidates(r.Body) {
		for _, target := range targets {
			for _, key := range keys {
				// Verify at the signed timestamp, so that clock skew is diagnosed separately.
				if p.VerifyRequest(r.Header, target.value, body.value, []profile.Key{key.value}, claim.Time) == nil {
					return signatureMatch{p, claim.Time, key, body, target}, true
				}
			}
		}
	}
	return signatureMatch{}, false
}

// findMatchInOtherProfiles returns the match with the fewest mismatches, because profiles can share a signature scheme.
func (c Checker) findMatchInOtherProfiles(r Request) (best signatureMatch, hasMatch bool) {
	for _, p := range c.OtherProfiles {
		if p.Name == c.Profile.Name {
			continue
		}
		if match, ok := c.findMatch(p, r); ok && (!hasMatch || match.countMismatches(r) < best.countMismatches(r)) {
			best, hasMatch = match, true
		}
	}
	return best, hasMatch
}

// countMismatches counts the causes that remain under m.profile, and its headers that are missing or different in r.
func (m signatureMatch) countMismatches(r Request) int {
	mismatchCount := len(m.listCauses(m.profile, r, m.signedAt))
	for _, header := range m.profile.Headers {
		value := r.Header.Get(header.Name)
		isLiteral := len(header.Value) == 1 && header.Value[0].Var == ""
		if value == "" || isLiteral && value != header.Value[0].Literal {
			mismatchCount++
		}
	}
	return mismatchCount
}

func (m signatureMatch) listCauses(expectedProfile *profile.Profile, r Request, now time.Time) (causes []string) {
	p := m.profile
	if p != expectedProfile {
		causes = append(causes, fmt.Sprintf("Another profile: the request is signed as %s, not %s. Use --profile %[1]s.", p.Name, expectedProfile.Name))
	}
	for _, cause := range []string{m.key.cause, m.body.cause, m.target.cause} {
		if cause != "" {
			causes = append(causes, cause)
		}
	}
	if err := p.VerifyRequest(r.Header, m.target.value, m.body.value, []profile.Key{m.key.value}, now); err != nil {
		causes = append(causes, fmt.Sprintf("Clock skew, or an old request: the signature is valid, but its timestamp is %s and the current time is %s. "+
			"Synchronize both clocks with NTP. To verify a saved request at its timestamp, use --at %d.",
			m.signedAt.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339), m.signedAt.Unix()))
	}
	if _, err := p.UnwrapEvent(r.Header, m.body.value); err != nil {
		causes = append(causes, "The signature is valid, but the request violates the profile: "+
			strings.TrimPrefix(err.Error(), profile.ErrMalformed.Error()+": ")+".")
	}
	return causes
}
