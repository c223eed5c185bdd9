package catalog

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain/condition"
)

// WriteDescription writes a sample request for each profile, custom profiles first, followed by a summary of the event
// types and condition kinds. The output is deterministic.
func (c *Catalog) WriteDescription(w io.Writer) {
	customProfiles := slices.DeleteFunc(c.ListProfiles(), func(p *profile.Profile) bool {
		_, isBuiltin := profile.GetBuiltin(p.Name)
		return isBuiltin
	})
	for _, p := range customProfiles {
		describeProfile(w, p, "", c.getSampleEvent())
	}
	for _, p := range profile.ListBuiltins() {
		describeProfile(w, p, " (built in)", profile.NewSampleEvent())
	}

	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if len(*c.types.Load()) > 0 {
		fmt.Fprintln(table, "Event types")
		for _, t := range sortValuesByKey(*c.types.Load()) {
			fmt.Fprintf(table, "  %s\t%s\t%s\n", t.Name, t.formatFeatures(), strings.Join(strings.Fields(t.Description), " "))
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintln(table, "Condition kinds")
	for _, k := range c.ListConditionKinds() {
		fmt.Fprintf(table, "  %s\t%s\n", k.Name, describeKind(k))
	}
	_ = table.Flush()
}

// getSampleEvent returns the catalog's first example, because custom profiles may read its data fields.
func (c *Catalog) getSampleEvent() profile.Event {
	event := profile.NewSampleEvent()
	for _, t := range sortValuesByKey(*c.types.Load()) {
		if t.Example != nil {
			event.Type, event.Data = t.Name, t.Example
			break
		}
	}
	return event
}

func describeProfile(w io.Writer, p *profile.Profile, titleSuffix string, event profile.Event) {
	fmt.Fprintf(w, "Profile %s%s\n", p.Name, titleSuffix)
	if p.Description != "" {
		fmt.Fprintf(w, "  %s\n", p.Description)
	}
	sample := p.BuildSample(event)
	fmt.Fprintf(w, "  Timeout  %s\n  Retries  %s\n  Signed   %s with %s\n  Key      %s (a sample)\n\n",
		tidings.Duration(p.Timeout), describeRetry(p.Retry), p.Signature.Signed, p.Signature.Algorithm, sample.VerifyingKey)
	fmt.Fprintf(w, "  POST %s\n", sample.Target)
	for _, name := range slices.Sorted(maps.Keys(sample.Header)) {
		fmt.Fprintf(w, "  %s: %s\n", name, strings.Join(sample.Header[name], ", "))
	}
	fmt.Fprintf(w, "\n  %s\n\n", sample.Body)
}

func describeRetry(r profile.RetryPolicy) string {
	delays := make([]string, len(r.Delays))
	for i, delay := range r.Delays {
		delays[i] = formatDuration(delay)
	}
	text := "after " + strings.Join(delays, ", ")
	if r.InitialDelay > 0 {
		text = fmt.Sprintf("after %s, then %v times longer each, up to %s apart", formatDuration(r.InitialDelay), r.Factor, formatDuration(r.MaxDelay))
	} else if len(delays) == 0 {
		return "none"
	}
	if r.Window > 0 {
		text += ", until " + formatDuration(r.Window) + " after the event"
	}
	if r.Jitter > 0 {
		text += ", with jitter"
	}
	return text
}

func formatDuration(d time.Duration) string { return tidings.Duration(d).String() }

func (t *EventType) formatFeatures() string {
	var features []string
	if t.Example != nil {
		features = append(features, "example")
	}
	if t.Schema != nil {
		features = append(features, "schema")
	}
	if t.Chat != nil {
		features = append(features, "chat")
	}
	return cmp.Or(strings.Join(features, ", "), "-")
}

func describeKind(k *condition.Kind) string {
	text := "opens with " + k.Open.Type + "; closes with " + k.Close.Type
	if len(k.WatchedMembers) > 0 {
		text += "; watches " + strings.Join(k.WatchedMembers, ", ")
	}
	if k.ReminderInterval > 0 {
		text += "; reminds every " + formatDuration(k.ReminderInterval)
	}
	return text
}
