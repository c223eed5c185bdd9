package service

import (
	"strconv"
	"strings"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// formatETag returns the entity tag of a resource, without quotes. A destination's revision would not do:
// it also changes when deliveries are reordered, and restarts when an id is reused.
func formatETag(createdAt, updatedAt time.Time) string {
	return strconv.FormatInt(max(createdAt.UnixMicro(), updatedAt.UnixMicro()), 36)
}

// checkIfMatch compares caller.IfMatch with the entity tag of an existing resource.
// It accepts a tag without quotes, and one that a compressing proxy has marked as weak.
func checkIfMatch(caller auth.Caller, resource, etag string) error {
	if caller.IfMatch == "" {
		return nil
	}
	for candidate := range strings.SplitSeq(caller.IfMatch, ",") {
		if candidate = strings.TrimSpace(candidate); candidate == "*" || strings.Trim(strings.TrimPrefix(candidate, "W/"), `"`) == etag {
			return nil
		}
	}
	return domain.NewProblem(tidings.CodePreconditionFailed, "the %s was changed after it was read, so nothing was saved: read it again", resource)
}

func getDestinationIfMatch(tx *store.Tx, caller auth.Caller, id string) (store.DestinationWithHealth, error) {
	stored, err := tx.GetDestination(caller.Tenant, id)
	if err != nil {
		return stored, err
	}
	return stored, checkIfMatch(caller, "destination", formatETag(stored.Destination.CreatedAt, stored.Destination.UpdatedAt))
}

func checkTenantPrecondition(tx *store.Tx, caller auth.Caller) error {
	if caller.IfMatch == "" {
		return nil
	}
	tenant, err := tx.GetTenant(caller.Tenant)
	if err != nil {
		return err
	}
	if tenant.Key == store.NoTenant {
		return domain.NewProblem(tidings.CodePreconditionFailed, "If-Match requires an existing tenant, and %s does not exist", caller.Tenant)
	}
	return checkIfMatch(caller, "tenant", formatETag(tenant.CreatedAt, tenant.UpdatedAt))
}
