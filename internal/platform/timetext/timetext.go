// Package timetext parses every time that Tidings reads. It accepts the notations that identify one instant: those with a
// UTC offset and an unambiguous date.
package timetext

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Description is the expected form of a time, for error messages.
const Description = "a time with a UTC offset, such as 2027-01-02T15:04:05Z"

var errInvalid = errors.New("expected " + Description)

var (
	// zoneNamePattern matches what follows a numeric offset and does not change the instant: [Europe/Paris] in RFC 9557,
	// a comment in RFC 5322 and JavaScript, or the zone abbreviation and monotonic reading of Go's Time.String.
	zoneNamePattern = regexp.MustCompile(`(?i)([+-]\d\d:?\d\d|\dZ)(?:\[[^\]]+\]| \([^)]+\)| (?:[A-Z]{3,5}|[+-]\d{2,4})(?: m=[+-][\d.]+)?)$`)
	// utcNamePattern matches a name for UTC, with the sign of the offset that may follow it, as in GMT+0100.
	utcNamePattern = regexp.MustCompile(`(?i)(?:UTC|GMT)(?:([+-])(\d\d:?\d\d)$|$| (\d{4})$)`)
	// isoPattern matches an ISO 8601 calendar date and time, in basic or extended format.
	isoPattern = regexp.MustCompile(`(?i)^(\d{4})[-/]?(\d\d)[-/]?(\d\d)[T ](\d\d):?(\d\d)(?::?(\d\d)([.,]\d+)?)? ?(?:Z|([+-]\d\d)(?::?(\d\d))?)$`)
)

// monthNameLayouts are the layouts that name the month. None has a zone abbreviation, because those are ambiguous.
var monthNameLayouts = []string{
	"Mon, 2 Jan 2006 15:04:05 -0700", // HTTP and email
	"2 Jan 2006 15:04:05 -0700",      // email
	"Mon Jan 2 2006 15:04:05 -0700",  // JavaScript
	"Mon Jan 2 15:04:05 -0700 2006",  // date -u
	"Mon Jan 2 15:04:05 2006 -0700",  // git
}

// ParseTime returns the instant that text denotes. Its error does not quote text.
func ParseTime(text string) (time.Time, error) {
	if parsed, err := time.Parse(time.RFC3339, text); err == nil {
		return parsed, nil
	}
	text = normalizeZone(strings.TrimSpace(text))
	layouts := monthNameLayouts
	if m := isoPattern.FindStringSubmatch(text); m != nil {
		layouts = []string{time.RFC3339}
		text = fmt.Sprintf("%s-%s-%sT%s:%s:%s%s%s:%s", m[1], m[2], m[3], m[4], m[5], cmp.Or(m[6], "00"), m[7], cmp.Or(m[8], "+00"), cmp.Or(m[9], "00"))
	}
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed, nil
		}
	}
	return time.Time{}, errInvalid
}

// normalizeZone leaves a numeric offset or Z as the only zone designator of text.
func normalizeZone(text string) string {
	text = zoneNamePattern.ReplaceAllString(text, "$1")
	m := utcNamePattern.FindStringSubmatch(text)
	if m == nil {
		return text
	}
	offset, year := cmp.Or(m[1]+m[2], "+0000"), m[3]
	return strings.TrimSpace(strings.TrimSuffix(text, m[0]) + offset + " " + year)
}

// ParseQueryValue is ParseTime for a decoded query parameter, in which a + that was not percent-encoded has become a space.
func ParseQueryValue(value string) (time.Time, error) {
	parsed, err := ParseTime(value)
	if dateTime, offset, hasSpace := strings.CutLast(value, " "); err != nil && hasSpace {
		return ParseTime(dateTime + "+" + offset)
	}
	return parsed, err
}
