package console

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/invisible"
)

// An edit form submits every field, so it would undo a change that was made after it was loaded.
// Its revision input holds a digest of each field as loaded, from which such a change is detected and merged.

const revisionInputName = "revision"

// A concurrentChange is a field that someone else changed after a form was loaded.
type concurrentChange struct {
	Label, Value string
	IsEdited     bool // the form has another edit of the field, which would replace Value
}

// computeDigest returns "" for an empty field. It ignores the differences that a browser's submission introduces.
func computeDigest(values []string) string {
	text := invisible.TrimText(strings.ReplaceAll(strings.Join(slices.Sorted(slices.Values(values)), "\n"), "\r\n", "\n"))
	if text == "" {
		return ""
	}
	digest := sha256.Sum256([]byte(text))
	return hex.EncodeToString(digest[:6])
}

// newEditForm returns a form with the stored values of a resource, bound to their revision.
func newEditForm(values url.Values) *form {
	digests := url.Values{}
	for name := range values {
		digests.Set(name, computeDigest(values[name]))
	}
	values.Set(revisionInputName, digests.Encode())
	return newForm(values)
}

// mergeConcurrentChanges compares the revision of the submitted form f with current, a result of newEditForm. If they differ,
// it records a conflict, and fills the fields that the user has not edited from current, so that f can be reviewed and sent again.
func (f *form) mergeConcurrentChanges(current *form) {
	if f.GetValue(revisionInputName) == "" {
		return
	}
	// A malformed revision has no digests, so that every field conflicts.
	loadedDigests, _ := url.ParseQuery(f.GetValue(revisionInputName))
	names := slices.Concat(slices.Collect(maps.Keys(loadedDigests)), slices.Collect(maps.Keys(current.values)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		loaded, stored, submitted := loadedDigests.Get(name), computeDigest(current.values[name]), computeDigest(f.values[name])
		if name == revisionInputName || stored == loaded || stored == submitted {
			continue
		}
		f.ConcurrentChanges = append(f.ConcurrentChanges,
			concurrentChange{Label: formatFieldName(name), Value: strings.Join(current.values[name], ", "), IsEdited: submitted != loaded})
		if submitted == loaded {
			f.values[name] = current.values[name]
		}
	}
	f.values[revisionInputName] = current.values[revisionInputName]
	if len(f.ConcurrentChanges) > 0 {
		f.problem = domain.NewProblem(tidings.CodeConflict, "someone else changed these settings after you opened this form. Review it, and save again")
	}
}

var wordBoundaryPattern = regexp.MustCompile(`([a-z])\.?([A-Z])|\.`)

// formatFieldName converts an input's name, such as auth.tokenUrl, to a label.
func formatFieldName(name string) string {
	return formatLabel(strings.ToLower(wordBoundaryPattern.ReplaceAllString(name, "$1 $2")))
}
