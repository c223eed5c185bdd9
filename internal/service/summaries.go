package service

import (
	"context"
	"slices"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// Counts of deliveries are capped at these limits: for a single summary, and for each row of a list.
const (
	summaryCountLimit = 10_000
	listRowCountLimit = 500
)

type (
	// AttemptStats is the number of successful and failed attempts, and their total duration.
	AttemptStats = store.AttemptStats
	// CappedCount is a count of deliveries that stops at a limit.
	CappedCount = store.CappedCount
)

// A Summary holds the delivery statistics of a destination, a tenant or the whole server.
type Summary struct {
	StepStarts  []time.Time
	Step        time.Duration
	StatsByStep []AttemptStats
	Total       AttemptStats
	Pending     CappedCount
	DeadLetters CappedCount
}

// A DestinationSummary is a destination with its statistics for the last 24 hours.
type DestinationSummary struct {
	tidings.Destination
	Summary
}

// A TenantSummary is a tenant with its statistics for the last 24 hours.
type TenantSummary struct {
	tidings.Tenant
	Summary
	DestinationCount int
}

// GetSummary returns the statistics of destinationID or, if that is empty, of the caller's whole scope. It reads rollups, not attempts.
func (s *Service) GetSummary(ctx context.Context, caller auth.Caller, destinationID string, period Period) (Summary, error) {
	if err := caller.RequirePermission(auth.ReadDeliveries); err != nil {
		return Summary{}, err
	}
	if err := requireTenantForDestination(caller, destinationID); err != nil {
		return Summary{}, err
	}
	s.flushRollups(ctx)
	reader := s.newReader(ctx, caller)
	scope, err := resolveScope(reader, caller.Tenant, destinationID)
	if err != nil {
		return Summary{}, err
	}
	return s.loadSummary(reader, scope, period, summaryCountLimit)
}

// flushRollups saves this node's buffered statistics, so that a summary is consistent with the list of deliveries.
func (s *Service) flushRollups(ctx context.Context) {
	s.stats.FlushCounts(context.WithoutCancel(ctx))
}

func (s *Service) loadSummary(reader store.Reader, scope store.Scope, period Period, countLimit int64) (Summary, error) {
	bucketWidth := min(period.Step, store.CoarseWidth)
	boundaries := period.listBoundaries(s.GetTime())
	// Where a time zone's offset is not whole hours, a bucket counts towards the step in which it starts.
	start := boundaries[0].Add(bucketWidth - 1).Truncate(bucketWidth)
	bucketCount := int((boundaries[period.StepCount].Sub(start) + bucketWidth - 1) / bucketWidth)
	rollupKey := scope.GetRollupKey()
	bucketsByKey, err := reader.LoadRollups([]domain.RollupKey{rollupKey}, bucketWidth, start, bucketCount)
	if err != nil {
		return Summary{}, err
	}
	summary := Summary{StepStarts: boundaries[:period.StepCount], Step: period.Step, StatsByStep: make([]AttemptStats, period.StepCount)}
	stepIndex := 0
	for i, bucket := range bucketsByKey[rollupKey] {
		for !start.Add(time.Duration(i) * bucketWidth).Before(boundaries[stepIndex+1]) {
			stepIndex++
		}
		summary.StatsByStep[stepIndex] = summary.StatsByStep[stepIndex].AddStats(bucket)
		summary.Total = summary.Total.AddStats(bucket)
	}
	summary.Pending, err = reader.CountPending(scope, countLimit)
	if err != nil {
		return Summary{}, err
	}
	summary.DeadLetters, err = reader.CountDeadLetters(scope, countLimit)
	return summary, err
}

func (s *Service) loadDestinationSummary(reader store.Reader, caller auth.Caller, tenant, id string) (DestinationSummary, error) {
	stored, err := reader.GetDestination(tenant, id)
	if err != nil {
		return DestinationSummary{}, err
	}
	scope := store.Scope{Tenant: stored.Destination.TenantKey, Destination: stored.Destination.Key}
	summary, err := s.loadSummary(reader, scope, LastDay, listRowCountLimit)
	return DestinationSummary{Destination: s.toVisibleDestination(caller, stored), Summary: summary}, err
}

// ListDestinationSummaries is ListDestinations with a summary of each destination.
func (s *Service) ListDestinationSummaries(ctx context.Context, caller auth.Caller, paging tidings.Paging) (tidings.Page[DestinationSummary], error) {
	page, err := s.ListDestinations(ctx, caller, paging)
	if err != nil {
		return tidings.Page[DestinationSummary]{}, err
	}
	s.flushRollups(ctx)
	reader := s.newReader(ctx, caller)
	return mapPage(page, func(destination tidings.Destination) (DestinationSummary, error) {
		summary, err := s.loadDestinationSummary(reader, caller, destination.Tenant, destination.ID)
		if store.IsNotFound(err) { // deleted concurrently
			return DestinationSummary{Destination: destination}, nil
		}
		return summary, err
	})
}

// ListTenantSummaries is ListTenants with a summary of each tenant.
func (s *Service) ListTenantSummaries(ctx context.Context, caller auth.Caller, query tidings.TenantQuery) (tidings.Page[TenantSummary], error) {
	page, err := s.ListTenants(ctx, caller, query)
	if err != nil {
		return tidings.Page[TenantSummary]{}, err
	}
	s.flushRollups(ctx)
	reader := s.newReader(ctx, caller)
	return mapPage(page, func(tenant tidings.Tenant) (TenantSummary, error) {
		stored, err := reader.GetTenant(tenant.Name)
		if err != nil {
			return TenantSummary{}, err
		}
		destinationCount, err := reader.CountDestinations(stored.Key)
		if err != nil {
			return TenantSummary{}, err
		}
		summary, err := s.loadSummary(reader, store.Scope{Tenant: stored.Key}, LastDay, listRowCountLimit)
		return TenantSummary{Tenant: tenant, Summary: summary, DestinationCount: destinationCount}, err
	})
}

// ListUnhealthyDestinations returns up to limit destinations that are failing, are disabled or have dead letters.
// Those with the most undelivered events come first. It also returns how many there are in all.
func (s *Service) ListUnhealthyDestinations(ctx context.Context, caller auth.Caller, limit int) (summaries []DestinationSummary, total int, err error) {
	if err := caller.RequirePermission(auth.ReadDeliveries); err != nil {
		return nil, 0, err
	}
	reader := s.newReader(ctx, caller)
	destinations, err := s.rankUnhealthyDestinations(reader, caller)
	if err != nil {
		return nil, 0, err
	}
	for _, unhealthy := range destinations[:min(len(destinations), limit)] {
		summary, err := s.loadDestinationSummary(reader, caller, unhealthy.Tenant, unhealthy.Destination)
		if store.IsNotFound(err) { // deleted concurrently
			continue
		}
		if err != nil {
			return nil, 0, err
		}
		summaries = append(summaries, summary)
	}
	return summaries, len(destinations), nil
}

// maxRankedDestinations is how many unhealthy destinations have their deliveries counted: those that meet the most criteria.
const maxRankedDestinations = 1000

func (s *Service) rankUnhealthyDestinations(reader store.Reader, caller auth.Caller) (ranked []store.UnhealthyDestination, err error) {
	failing, err := reader.ListFailingDestinations(s.GetTime(), 1)
	if err != nil {
		return nil, err
	}
	disabled, err := reader.ListDisabledDestinations()
	if err != nil {
		return nil, err
	}
	withDeadLetters, err := reader.ListDestinationsWithDeadLetters()
	if err != nil {
		return nil, err
	}
	criteriaCounts := map[store.UnhealthyDestination]int{}
	for _, unhealthy := range slices.Concat(failing, disabled, withDeadLetters) {
		criteriaCounts[unhealthy]++
		if criteriaCounts[unhealthy] == 1 && caller.CanAccessTenant(unhealthy.Tenant) {
			ranked = append(ranked, unhealthy)
		}
	}
	slices.SortStableFunc(ranked, func(a, b store.UnhealthyDestination) int { return criteriaCounts[b] - criteriaCounts[a] })
	candidates := ranked[:min(len(ranked), maxRankedDestinations)]
	undeliveredCounts, err := reader.CountUndelivered(candidates)
	slices.SortStableFunc(candidates, func(a, b store.UnhealthyDestination) int { return undeliveredCounts[b.Key] - undeliveredCounts[a.Key] })
	return ranked, err
}
