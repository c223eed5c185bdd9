package timetext

import (
	"testing"
	"time"
)

func TestParseTime_UnambiguousSpelling_ReturnsInstant(t *testing.T) {
	for expected, spellings := range map[string][]string{
		"2027-01-02T15:04:05Z": {
			"2027-01-02T15:04:05Z", "2027-01-02 15:04:05Z", "2027-01-02t15:04:05z", " 2027-01-02T15:04:05+0000\n", "20270102T150405Z",
			"2027-01-02 15:04:05+00", "2027-01-02 20:34:05 +05:30", "2027-01-02 07:04:05 -0800", "2027/01/02 15:04:05 +0000",
			"2027-01-02 15:04:05 UTC", "2027-01-02 16:04:05 UTC+01:00", "2027-01-02 16:04:05 +0100 CET", "2027-01-02 18:04:05 +0300 +03",
			"2027-01-02 15:04:05 +0000 UTC m=+0.000012", "2027-01-02T16:04:05+01:00[Europe/Paris]", "2027-01-02T15:04:05Z[UTC]",
			"Sat, 02 Jan 2027 15:04:05 GMT", "Sat, 2 Jan 2027 10:04:05 -0500 (EST)", "2 Jan 2027 15:04:05 +0000",
			"Sat Jan 02 2027 16:04:05 GMT+0100 (Central European Standard Time)", "Sat Jan  2 15:04:05 UTC 2027", "Sat Jan 2 16:04:05 2027 +0100",
		},
		"2027-01-02T15:04:00Z":           {"2027-01-02T15:04Z", "2027-01-02 12:04-03"},
		"2027-01-02T15:04:05.123456789Z": {"2027-01-02 15:04:05.123456789+00:00", "2027-01-02T15:04:05,123456789+0000"},
	} {
		for _, spelling := range spellings {
			if actual, err := ParseTime(spelling); err != nil || actual.UTC().Format(time.RFC3339Nano) != expected {
				t.Errorf("ParseTime(%q)=%s, %v; expected %s", spelling, actual, err, expected)
			}
		}
	}
}

func TestParseQueryValue_AmbiguousOrInvalidSpelling_ReturnsError(t *testing.T) {
	for _, spelling := range []string{
		"", "2027-01-02", "2027-01-02 15:04", "2027-01-02 15:04:05", "2027-01-02T15:04:05", "2027-01-02 03:04:05 PM",
		"2027-01-02 15:04:05 CST", "Sat, 02 Jan 2027 15:04:05 IST", "01/02/2027 15:04:05Z", "2027-01-02T15:04:05[Europe/Paris]",
		"2027-02-30 15:04:05Z", "2027-01-02 25:04:05Z", "2027-01-02 15:04:05+2500", "2027-01-02 15:04:05Z x", "1798902245",
	} {
		if actual, err := ParseQueryValue(spelling); err == nil {
			t.Errorf("ParseQueryValue(%q)=%s, expected an error", spelling, actual)
		}
	}
}
