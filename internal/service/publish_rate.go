package service

import (
	"context"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/ingest"
)

// enforcePublishRate debits every tenant of request, or none. It admits a repeat of an idempotency key even over the limit,
// so that the committer returns the stored response.
func (s *Service) enforcePublishRate(request *ingest.PublishRequest) error {
	if s.Limits.PublishRate == 0 {
		return nil
	}
	eventCounts := map[string]int{}
	for _, event := range request.Events {
		eventCounts[event.Tenant]++
	}
	for _, change := range request.Changes {
		eventCounts[change.Tenant]++
	}
	limitedTenant, isAcquired := s.publishLimiter.tryAcquire(eventCounts, s.GetTime())
	if isAcquired {
		return nil
	}
	if request.IdempotencyKey != nil {
		if isRepeat, err := s.store.NewReader(context.Background()).HasIdempotencyRecord(request.IdempotencyKey); isRepeat || err != nil {
			return err
		}
	}
	return domain.NewProblem(tidings.CodeRateLimited, "tenant %s may publish %g events per second: reduce the publish rate", limitedTenant, s.Limits.PublishRate)
}
