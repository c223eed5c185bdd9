package console

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
	"uuid"

	"github.com/dustin/go-humanize"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/service"
)

const noValueText = "–"

func formatNumber(n int64) string { return humanize.Comma(n) }

func formatCappedCount(count service.CappedCount) string {
	if count.IsTruncated {
		return formatNumber(count.Count) + "+"
	}
	return formatNumber(count.Count)
}

func formatCount(count tidings.Count) string {
	return formatCappedCount(service.CappedCount{Count: count.Count, IsTruncated: count.Truncated})
}

func formatQuantity(n int64, singular, plural string) string {
	if n == 1 {
		return "1 " + singular
	}
	return formatNumber(n) + " " + plural
}

// formatPercent rounds down, so that a value below 1 is never shown as 100%.
func formatPercent(fraction float64) string {
	return strconv.FormatFloat(math.Floor(fraction*1000+1e-9)/10, 'f', -1, 64) + "%"
}

func countAttempts(stats service.AttemptStats) int64 { return stats.Succeeded + stats.Failed }

func formatSuccessRate(stats service.AttemptStats) string {
	if countAttempts(stats) == 0 {
		return noValueText
	}
	return formatPercent(float64(stats.Succeeded) / float64(countAttempts(stats)))
}

// formatPercentile returns a percentile of the attempts' durations.
func formatPercentile(stats service.AttemptStats, percent int64) string {
	duration, ok := stats.Durations.ComputePercentile(percent)
	if !ok {
		return noValueText
	}
	return formatMilliseconds(duration.Milliseconds())
}

func formatMilliseconds(n int64) string {
	switch {
	case n < 1:
		return "<1 ms"
	case n < 1000:
		return fmt.Sprintf("%d ms", n)
	default:
		return fmt.Sprintf("%.1f s", float64(n)/1000)
	}
}

// formatAge returns the absolute difference between t and now, in the largest suitable unit.
func (c *Console) formatAge(t time.Time) string {
	switch age := c.service.GetTime().Sub(t).Abs(); {
	case age < time.Minute:
		return formatQuantity(int64(age/time.Second), "second", "seconds")
	case age < time.Hour:
		return formatQuantity(int64(age/time.Minute), "minute", "minutes")
	case age < 48*time.Hour:
		return formatQuantity(int64(age/time.Hour), "hour", "hours")
	default:
		return formatQuantity(int64(age/(24*time.Hour)), "day", "days")
	}
}

// A timestamp holds a time in ISO 8601, which times.js converts to the local time zone, and as fallback text in UTC.
type timestamp struct{ ISO, UTC string }

func formatTimestamp(t time.Time) timestamp {
	return timestamp{t.UTC().Format("2006-01-02T15:04:05.000Z"), t.UTC().Format("Jan 2, 15:04:05 UTC")}
}

var labelReplacer = strings.NewReplacer("_", " ", "url", "URL")

// formatLabel converts an API enum value, such as retries_exhausted, to a label.
func formatLabel(value any) string { return capitalizeFirst(labelReplacer.Replace(fmt.Sprint(value))) }

// failureLabels covers the failures whose names alone do not indicate an error.
var failureLabels = map[tidings.Failure]string{tidings.FailureDNS: "Host not found", tidings.FailureConnection: "Connection broken",
	tidings.FailureTLS: "TLS failed", tidings.FailureToken: "No OAuth2 token", tidings.FailureProxy: "Proxy failed",
	tidings.FailureTemplate: "Template failed", tidings.FailureBroker: "Not accepted"}

func formatFailure(f tidings.Failure) string { return cmp.Or(failureLabels[f], formatLabel(f)) }

func capitalizeFirst(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

func formatSentence(text string) string { return capitalizeFirst(strings.TrimSuffix(text, ".")) + "." }

const maxDisplayLength = 56

// truncateText limits text to maxDisplayLength runes, for a title or a table cell.
func truncateText(text string) string {
	if runes := []rune(text); len(runes) > maxDisplayLength {
		return strings.TrimSpace(string(runes[:maxDisplayLength-1])) + "…"
	}
	return text
}

// idSuffixLength is how much of a generated ID tells apart the destinations of one tenant.
const idSuffixLength = 4

// getDisplayName does not use the host of a secret URL, because all channels of a chat service have the same host.
func getDisplayName(d tidings.Destination) string {
	name := d.ID
	if _, err := uuid.Parse(d.ID); err == nil {
		name = formatLabel(d.Kind) + " destination " + d.ID[len(d.ID)-idSuffixLength:]
	}
	return truncateText(cmp.Or(d.Description, d.URL, d.Alias, name))
}
