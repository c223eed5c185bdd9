package sviximport

import (
	"cmp"
	"fmt"
	"slices"
)

// An Outcome classifies a Finding.
type Outcome string

// The outcomes. All except Note need the operator's action.
const (
	// Skipped means that the resource could not be read or saved.
	Skipped Outcome = "skipped"
	// Incomplete means that the resource lacks one of its settings.
	Incomplete Outcome = "incomplete"
	// Conflict means that the resource was changed or deleted in Tidings, and was left so.
	Conflict Outcome = "conflict"
	// Note is information that needs no action.
	Note Outcome = "note"
)

// A Finding describes something that was not copied as it is in Svix. It contains no secret or header value.
type Finding struct {
	// Resource is APP_ID, APP_ID/ENDPOINT_ID or event-type/NAME.
	Resource string  `json:"resource"`
	Outcome  Outcome `json:"outcome"`
	Detail   string  `json:"detail"`
}

// Counts has the number of resources of one type, by result.
type Counts struct {
	Created   int `json:"created"`
	Updated   int `json:"updated"`
	Unchanged int `json:"unchanged"`
	Conflicts int `json:"conflicts"`
	Skipped   int `json:"skipped"`
}

// A Report is the result of an import. In a dry run, it describes what an import would attempt.
type Report struct {
	IsDryRun     bool      `json:"dryRun"`
	EventTypes   Counts    `json:"eventTypes"`
	Applications Counts    `json:"applications"`
	Endpoints    Counts    `json:"endpoints"`
	Findings     []Finding `json:"findings"`
}

// CountActionableFindings returns the number of findings that are not notes.
func (r Report) CountActionableFindings() (count int) {
	for _, finding := range r.Findings {
		if finding.Outcome != Note {
			count++
		}
	}
	return count
}

func (r *importRun) addFinding(resourceName string, outcome Outcome, format string, arguments ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Findings = append(r.report.Findings, Finding{resourceName, outcome, fmt.Sprintf(format, arguments...)})
}

// incrementCount increments a field of r.report.
func (r *importRun) incrementCount(count *int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*count++
}

func sortFindings(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Resource, b.Resource) })
}
