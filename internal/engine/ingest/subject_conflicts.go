package ingest

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/store"
)

// A SubjectConflictError means that Changes[Index] emits no event, and has a subject that the condition's latest event lacks.
// An erasure of that subject would not find the event.
type SubjectConflictError struct{ Index int }

func (e *SubjectConflictError) Error() string {
	return fmt.Sprintf("the unchanged report at index %d has a subject that the latest event of its condition lacks", e.Index)
}

// rejectSubjectConflicts sets r.Err for the first change that has a subject conflict. A returned error fails the whole group.
func (w *groupWriter) rejectSubjectConflicts(r *PublishRequest) error {
	for i, change := range r.Changes {
		hasConflict, err := w.hasSubjectConflict(change)
		if err != nil {
			return err
		}
		if hasConflict {
			r.Err = &SubjectConflictError{i}
			break
		}
	}
	return nil
}

// hasSubjectConflict reads the store only if change is unchanged and adds a subject.
func (w *groupWriter) hasSubjectConflict(change *ConditionChange) (bool, error) {
	c := w.conditions.byID[w.getConditionID(change)]
	if c == nil || containsAllSubjects(c.Subjects, change.Subjects) || change.Decide(c.State, w.acceptedAt).IgnoredReason != tidings.IgnoredUnchanged {
		return false, nil
	}
	if _, isErased := w.suppressions.MatchSubjects(c.TenantKey, change.Subjects); isErased {
		return false, nil // the report is ignored as suppressed
	}
	if c.latestEvent != nil {
		return !containsAllSubjects(c.latestEvent.Subjects, change.Subjects), nil
	}
	seqs, err := w.tx.FindEventSeqs(c.TenantKey, c.EventID)
	if err != nil || len(seqs) == 0 { // the event was pruned or erased
		return false, err
	}
	id := store.EventID{Tenant: c.TenantKey, ID: c.EventID}
	subjectsByID, err := w.tx.LoadEventSubjects([]store.EventID{id})
	return !containsAllSubjects(subjectsByID[id], change.Subjects), err
}

func containsAllSubjects(set, subjects [][]byte) bool {
	for _, subject := range subjects {
		if !slices.ContainsFunc(set, func(member []byte) bool { return bytes.Equal(member, subject) }) {
			return false
		}
	}
	return true
}
