package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

// recentEventCount is how many of a tenant's events show which types exist.
const recentEventCount = 200

// listUnknownEventTypes returns the types and patterns of d that match no type in the catalog and no recent event.
// It returns none after a read error, because the page that shows a new secret must not fail.
func (rc *requestContext) listUnknownEventTypes(d tidings.Destination) []string {
	patterns := slices.DeleteFunc(slices.Clone(d.EventTypes), func(pattern string) bool {
		return pattern == "*" || strings.HasPrefix(pattern, domain.AlertPrefix)
	})
	deleteMatches := func(typeName string) {
		patterns = slices.DeleteFunc(patterns, func(pattern string) bool {
			prefix, isWildcard := strings.CutSuffix(pattern, "*")
			return pattern == typeName || (isWildcard && strings.HasPrefix(typeName, prefix))
		})
	}
	for _, eventType := range rc.service.GetCatalog().ListEventTypes() {
		deleteMatches(eventType.Name)
	}
	for _, kind := range rc.service.GetCatalog().ListConditionKinds() {
		deleteMatches(kind.Open.Type)
		deleteMatches(kind.Close.Type)
	}
	if len(patterns) == 0 {
		return nil
	}
	caller := rc.caller
	caller.Tenant = d.Tenant
	recent, err := rc.service.EvaluateSubscription(rc.getContext(), caller, tidings.DryRun{Limit: recentEventCount})
	if err != nil {
		return nil
	}
	for _, event := range recent.Events {
		deleteMatches(event.Type)
	}
	return patterns
}

// GetDefaultRateLimit returns the attempts per second of a destination that has no rate limit of its own, or 0 for no limit.
func (rc *requestContext) GetDefaultRateLimit(tenantName string, kind tidings.Kind) (float64, error) {
	var tenant tidings.Tenant
	var err error
	if tenantName != "" {
		tenant, err = rc.service.GetTenant(rc.getContext(), rc.caller, tenantName)
	}
	return cmp.Or(tenant.RateLimit, rc.getKindDescriptor(kind).DefaultRateLimit), rc.ignoreErrorCode(err, tidings.CodeNotFound)
}

// DescribeDefaultRateLimit returns the hint of the rate limit input. For a new destination, it covers each kind.
func (rc *requestContext) DescribeDefaultRateLimit(d tidings.Destination) (string, error) {
	tenantName := cmp.Or(d.Tenant, rc.GetTenant())
	defaultLimit, err := rc.GetDefaultRateLimit(tenantName, d.Kind)
	if defaultLimit != 0 || err != nil {
		return fmt.Sprintf("Empty means %g.", defaultLimit), err
	}
	clauses := []string{"Empty means no limit"}
	for _, descriptor := range rc.service.ListDestinationKinds() {
		if d.ID == "" && descriptor.DefaultRateLimit != 0 {
			clauses = append(clauses, fmt.Sprintf("for %s, %g", formatLabel(descriptor.Kind), descriptor.DefaultRateLimit))
		}
	}
	return strings.Join(clauses, "; ") + ".", nil
}
