package servertest

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
)

// CaptureAuditEntries runs action, and returns the audit entries that it caused, newest first.
// It omits those of the system, which background work can write at any time.
func (s *Server) CaptureAuditEntries(action func()) (entries []tidings.AuditEntry) {
	s.t.Helper()
	var newestID string
	for entry, err := range s.Client.AuditLog(s.t.Context(), tidings.AuditQuery{Limit: 1}) {
		newestID = testutil.RequireValue(entry, err)(s.t).ID
		break
	}
	action()
	for entry, err := range s.Client.AuditLog(s.t.Context(), tidings.AuditQuery{Limit: 10}) {
		if testutil.RequireValue(entry, err)(s.t).ID == newestID {
			break
		}
		if entry.Actor != "system" {
			entries = append(entries, entry)
		}
	}
	return entries
}
