package service

import (
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

func validateRateLimit(rateLimit float64) error {
	if isInRange := rateLimit >= minRateLimit && rateLimit <= maxRateLimit; rateLimit != 0 && !isInRange { // NaN is not in range
		return domain.NewValidationError("rateLimit", "must be between %g and %d per second, or 0 for no limit", minRateLimit, maxRateLimit)
	}
	return nil
}

// inheritRateLimit copies the tenant's rate limit to destination, because dispatch reads only destinations.
func inheritRateLimit(tx *store.Tx, tenant store.Tenant, destination *domain.Destination) error {
	if destination.TenantRateLimit == tenant.RateLimit || destination.IsCorrupt {
		return nil
	}
	destination.TenantRateLimit = tenant.RateLimit
	return tx.SaveDestination(destination)
}
