package sviximport

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidings/tidings"
)

// A resource is an application, an endpoint or an event type of the source, with the state of its counterpart in Tidings.
type resource struct {
	name   string // as in Finding.Resource
	counts *Counts
	exists bool
	// isModified is true if the counterpart was updated after its creation, so that a difference may be a newer change.
	isModified bool
	// compareFields returns whether each field has the source's value in the counterpart.
	compareFields func() map[string]bool
	saveChange    func() error
	// omitField removes a field from the change, and reports whether it did. Fields that identify or route are never removed.
	omitField func(field string) bool
}

// reconcileResource creates or updates the counterpart of res, and reports whether it then has the source's values.
// It returns an error only if the import cannot continue.
func (r *importRun) reconcileResource(res resource) (isReconciled bool, _ error) {
	if !res.exists && r.deletedResources[res.name] && !r.Overwrite {
		r.recordConflict(res, "was deleted in Tidings")
		return false, nil
	}
	for {
		count := &res.counts.Created
		if res.exists {
			count = &res.counts.Updated
			differences := listDifferences(res.compareFields())
			if len(differences) == 0 {
				r.incrementCount(&res.counts.Unchanged)
				return true, nil
			}
			if res.isModified && !r.Overwrite {
				r.recordConflict(res, "was updated in Tidings after its creation, and differs in "+strings.Join(differences, ", "))
				return false, nil
			}
		}
		var err error
		if !r.IsDryRun {
			err = res.saveChange()
		}
		problem, isRejected := getRejection(err)
		switch {
		case err == nil:
			r.incrementCount(count)
			return true, nil
		case !isRejected:
			return false, err
		case !res.omitField(problem.Field):
			r.skipResource(res, problem.Detail)
			return false, nil
		}
		r.addFinding(res.name, Incomplete, "omitted %s", problem.Detail)
	}
}

func (r *importRun) recordConflict(res resource, detail string) {
	r.incrementCount(&res.counts.Conflicts)
	r.addFinding(res.name, Conflict, "%s: --overwrite applies Svix's version", detail)
}

func (r *importRun) skipResource(res resource, detail string) {
	r.incrementCount(&res.counts.Skipped)
	r.addFinding(res.name, Skipped, "%s", detail)
}

// skipIfUnreadable skips res if err concerns it alone, such as after its deletion in Svix during the import. Otherwise it returns err.
func (r *importRun) skipIfUnreadable(res resource, err error) error {
	if !hasStatus(err, http.StatusNotFound, http.StatusInternalServerError) {
		return err
	}
	r.skipResource(res, err.Error())
	return nil
}

// getRejection returns the problem in err, if Tidings refused one resource and may accept others.
func getRejection(err error) (_ *tidings.Problem, isRejected bool) {
	problem, ok := errors.AsType[*tidings.Problem](err)
	return problem, ok && problem.Code != "" && slices.Contains([]int{http.StatusNotFound, http.StatusConflict, http.StatusPreconditionFailed,
		http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, problem.Status)
}

func listDifferences(isEqualByField map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(isEqualByField)), func(field string) bool { return isEqualByField[field] })
}

// The comparisons below take a field of a change, where nil leaves the current value.

func isEqualValue[T comparable](desired *T, current T) bool {
	return desired == nil || *desired == current
}

func isEqualMap(desired *map[string]string, current map[string]string) bool {
	return desired == nil || maps.Equal(*desired, current)
}

// isEqualSet ignores order, which Svix does not preserve.
func isEqualSet(desired *[]string, current []string) bool {
	return desired == nil || slices.Equal(slices.Sorted(slices.Values(*desired)), slices.Sorted(slices.Values(current)))
}

// clearField sets *field to nil, and reports whether it had a value.
func clearField[T any](field **T) bool {
	hadValue := *field != nil
	*field = nil
	return hadValue
}

// getRootField returns the first segment of a problem's field, such as metadata for metadata.plan.
func getRootField(field string) string {
	root, _, _ := strings.Cut(field, ".")
	return root
}
