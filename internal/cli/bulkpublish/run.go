package bulkpublish

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/tidings/tidings/internal/platform/nameuuid"
)

const runIDLength = 16

// A Run is one publication of a file, which can span several invocations. It determines the ids of the events, so the server
// deduplicates them within a run and never between runs.
type Run struct {
	ID string
	// ReplacesIDs also gives a new id to an event that has an explicit one.
	ReplacesIDs bool
}

// NewRunID returns a random run id.
func NewRunID() string { return strings.ToLower(rand.Text()[:runIDLength]) }

// deriveEventID returns the id under which e is published. It does not depend on the content of e, so a run that is resumed
// with different input fails with a conflict instead of publishing a second copy.
func (r Run) deriveEventID(e entry) string {
	switch {
	case e.ID == "":
		return nameuuid.NewV8(fmt.Appendf(nil, "%s\x00ordinal\x00%d", r.ID, e.ordinal)).String()
	case r.ReplacesIDs:
		return nameuuid.NewV8(fmt.Appendf(nil, "%s\x00id\x00%s", r.ID, e.ID)).String()
	default:
		return e.ID
	}
}
